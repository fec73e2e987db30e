package preview

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan/comment"
)

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}

// updateComment brings the pull request's comment up to date.
func (p *pass) updateComment(ctx context.Context, pr *pull) error {
	wanted := pr.state == open && p.wants(pr.request)
	switch {
	case pr.state == unconfirmed, pr.state == missing:
		return nil
	case !wanted && (pr.Environment == nil || pr.CommentID == 0):
		return nil // The last plan stays for the record.
	case p.isPlanned(pr) && pr.commit != pr.Commit:
		return nil
	}
	content := comment.Content{
		Marker:      fmt.Sprintf("<!-- lockstep %s -->", digest(p.clusterName+" "+p.preview.Namespace+"/"+p.preview.Name)),
		Cluster:     p.clusterName,
		Environment: pr.Environment,
	}
	if wanted && pr.Commit != pr.request.HeadCommit {
		content.Approval = approval(pr.request.HeadCommit)
	} else if content.Commit = pr.Commit; pr.commit == pr.Commit {
		content.Plan, content.NoPlan = pr.plan, pr.problem
	}
	body := content.Markdown(p.requests.CommentLimit())
	if digest(body) == pr.CommentDigest {
		return nil
	}
	if err := p.writeComment(ctx, pr, content.Marker, body); err != nil {
		return err
	}
	pr.CommentDigest = digest(body)
	return nil
}

func (p *pass) writeComment(ctx context.Context, pr *pull, marker, body string) (err error) {
	if pr.CommentID == 0 || pr.mayHavePosted {
		// An earlier write's answer may have been lost. Anybody can copy the marker.
		comments, err := p.requests.Comments(ctx, pr.Number)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(comments, func(c forge.Comment) bool { return c.ID == pr.CommentID && c.Mine }) {
			pr.CommentID = 0 // It is gone, or is that of a former token's user and cannot be edited.
		}
		for _, c := range comments {
			if c.Mine && strings.HasPrefix(c.Body, marker) {
				if pr.CommentID = c.ID; strings.TrimSpace(c.Body) == strings.TrimSpace(body) {
					return nil
				}
			}
		}
	}
	if pr.CommentID != 0 {
		if err := p.requests.EditComment(ctx, pr.Number, pr.CommentID, body); !errors.Is(err, forge.ErrNotFound) {
			return err
		}
	}
	pr.CommentID, err = p.requests.AddComment(ctx, pr.Number, body)
	return err
}
