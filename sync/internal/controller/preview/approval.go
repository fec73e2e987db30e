package preview

import (
	"context"
	"strings"
)

// approval is the comment that admits one commit of a fork. It has the whole name,
// because a commit can be made to match a short one.
func approval(commit string) string { return "/lockstep approve " + commit }

// seekApproval takes only a comment that is nothing but the approval, so quoting
// it approves nothing. Nor does an edited comment, which may not be its author's words.
// Lockstep's own is left out too, since an edit in a comment's first second leaves no trace.
func (p *pass) seekApproval(ctx context.Context, pr *pull) error {
	comments, err := p.requests.Comments(ctx, pr.Number)
	asked := map[string]bool{}
	for _, comment := range comments {
		if comment.Edited || comment.ID == pr.CommentID || strings.TrimSpace(comment.Body) != approval(pr.request.HeadCommit) || asked[comment.Author] {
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
