package preview

import (
	"context"
	"strings"
)

// approval is the comment that admits one commit of a fork. It has the whole name,
// because a commit can be made to match a short one.
func approval(commit string) string { return "/lockstep approve " + commit }

// seekApproval takes only a comment that is nothing but the approval, so quoting
// it approves nothing.
func (p *pass) seekApproval(ctx context.Context, pr *pull) error {
	comments, err := p.requests.Comments(ctx, pr.Number)
	asked := map[string]bool{}
	for _, comment := range comments {
		if strings.TrimSpace(comment.Body) != approval(pr.request.HeadCommit) || asked[comment.Author] {
			continue
		}
		asked[comment.Author] = true
		if maintains, err := p.requests.IsMaintainer(ctx, comment.Author); err != nil {
			return err
		} else if maintains {
			pr.Commit = pr.request.HeadCommit
			break
		}
	}
	return err
}
