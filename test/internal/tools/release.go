package tools

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"runtime"
	"strings"
	"time"
)

const downloadTimeout = 15 * time.Minute

// asset is a file of a release.
type asset struct {
	url string
	// checksumURL serves the file's SHA-256: alone, or in a list as sha256sum prints it.
	checksumURL string
	// member is the program's path in the file, if that is an archive.
	member string
}

func (b Box) installFromRelease(ctx context.Context, tool Tool, dest string) error {
	file, published := tool.release(platform{runtime.GOOS, runtime.GOARCH})
	if !published {
		return fmt.Errorf("there is none for %s/%s", runtime.GOOS, runtime.GOARCH)
	}
	activity := "downloading " + file.url
	b.report(activity)
	defer b.reportWhile(activity)()

	program, err := file.fetch(ctx)
	if err != nil {
		return err
	}
	return writeProgram(dest, program)
}

func writeProgram(dest string, program []byte) error {
	partial := dest + ".partial"
	if err := os.WriteFile(partial, program, 0o755); err != nil {
		return err
	}
	return os.Rename(partial, dest)
}

// fetch returns the program. Nothing is unpacked before its checksum is right.
func (a asset) fetch(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	name := path.Base(a.url)

	checksums, err := download(ctx, a.checksumURL)
	if err != nil {
		return nil, err
	}
	want, listed := checksumOf(name, string(checksums))
	if !listed {
		return nil, fmt.Errorf("%s has no checksum for %s", a.checksumURL, name)
	}
	content, err := download(ctx, a.url)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(content)
	if got := hex.EncodeToString(sum[:]); !strings.EqualFold(got, want) {
		return nil, fmt.Errorf("%s has checksum %s, but its makers published %s", a.url, got, want)
	}
	if a.member == "" {
		return content, nil
	}
	program, err := extract(name, bytes.NewReader(content), a.member)
	if err != nil {
		return nil, fmt.Errorf("extracting %s from %s: %w", a.member, name, err)
	}
	return program, nil
}

func checksumOf(name, checksums string) (string, bool) {
	if fields := strings.Fields(checksums); len(fields) == 1 {
		return fields[0], true
	}
	for line := range strings.Lines(checksums) {
		// sha256sum puts a star before a file that it read in binary mode.
		if fields := strings.Fields(line); len(fields) == 2 && path.Base(strings.TrimPrefix(fields[1], "*")) == name {
			return fields[0], true
		}
	}
	return "", false
}

func download(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("downloading %s: %s", url, response.Status)
	}
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("downloading %s: %w", url, err)
	}
	return content, nil
}
