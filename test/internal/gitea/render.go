package gitea

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// Render returns the HTML that Gitea makes of a comment in this repository.
func (r *Repo) Render(ctx context.Context, markdown string) (string, error) {
	body, err := json.Marshal(map[string]string{"Text": markdown, "Mode": "comment", "Context": r.URL})
	if err != nil {
		return "", err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.Server.URL+"/api/v1/markdown", bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "token "+r.Server.Token)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("rendering a comment: %s", resp.Status)
	}
	return string(page), err
}
