// Package comment words what a pull request is told of its plan and environment.
// All text that is not ours appears as code.
package comment

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
)

const (
	// maxDetail keeps one object from crowding out the others.
	maxDetail = 6000
	// reserve is room for the headings and the note of what was cut.
	reserve   = 600
	maxHolds  = 10
	maxUnseen = 10
)

// Content is what a comment says.
type Content struct {
	// Marker is the first line, by which the comment is found again.
	Marker  string
	Cluster string
	// Approval is the comment that the newest commit waits for, if it does.
	Approval    string
	Environment *v1alpha1.Environment

	// Commit has a Plan, or NoPlan says why not. Both may be unset.
	Commit string
	Plan   *plan.Plan
	NoPlan string
}

// Markdown returns the comment. If it must be cut to the limit, diffs go first and
// then the least dangerous objects. The summary is always whole.
func (c Content) Markdown(limit int) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n### Lockstep on %s\n\n", c.Marker, code(c.Cluster))
	if c.Approval != "" {
		fmt.Fprintf(&out, "This pull request comes from a fork. Its newest commit is previewed once a maintainer has read it, and writes a comment that says only %s.\n\n", code(c.Approval))
	}
	if c.Environment != nil {
		out.WriteString(environment(c.Environment))
	}
	switch {
	case c.NoPlan != "":
		fmt.Fprintf(&out, "❌ **No plan** for %s:\n\n%s", forge.ShortCommit(c.Commit), block("text", clip(c.NoPlan, maxDetail)))
	case c.Plan != nil:
		out.WriteString(section("**Plan** for "+forge.ShortCommit(c.Commit), c.Plan, limit-out.Len()))
	}
	return out.String()
}

// Changes words the plan for a folder or a source, outside a comment of Lockstep's own. Each line of
// skipped names apps that were not rendered, and says why.
func Changes(subject string, p *plan.Plan, skipped []string, limit int) string {
	var note string
	if len(skipped) > 0 {
		note = "\n<details><summary>Not rendered</summary>\n\n" + block("text", clip(strings.Join(skipped, "\n"), min(maxDetail, limit/4))) + "\n</details>\n"
	}
	return section(code(subject), p, limit-len(note)) + note
}

// Remark says something in our own words of a folder that has no plan.
func Remark(subject, words string) string { return "ℹ️ " + code(subject) + ": " + words + "\n" }

func section(title string, p *plan.Plan, limit int) string {
	text := fmt.Sprintf("%s %s: **%s**%s\n%s", symbol(p), title, p.Summary(), caveats(p), waits(p)+holds(p)+unfollowed(p, limit/4)+releases(p.Releases, limit/5)+unseen(p))
	return text + effects(p.Effects, limit-len(text)-reserve)
}

func environment(env *v1alpha1.Environment) string {
	where := code(env.Namespace) + " at " + forge.ShortCommit(env.Commit)
	var text string
	switch env.Phase {
	case v1alpha1.Waiting:
		return "⏳ **Environment** is waiting for " + code(env.WaitingFor) + ".\n\n"
	case v1alpha1.Deploying:
		text = "⏳ **Environment** " + where + " is being deployed"
	case v1alpha1.Healthy:
		text = "✅ **Environment** " + where + " is healthy"
	case v1alpha1.Failed:
		if env.Namespace == "" {
			where = "for " + forge.ShortCommit(env.Commit)
		}
		text = "❌ **Environment** " + where + " has failed"
	case v1alpha1.Removing:
		text = "⏳ **Environment** " + code(env.Namespace) + " is being removed"
	case v1alpha1.Expired:
		text = "💤 **Environment** has expired. A push brings it back"
	case v1alpha1.Removed:
		text = "🧹 **Environment** has been removed"
	}
	if address, err := url.Parse(env.URL); err == nil && env.URL != "" && !strings.ContainsAny(env.URL, "<> \n") {
		text += ": <" + address.String() + ">"
	} else {
		text += "."
	}
	if env.WaitingFor != "" {
		text += " The newest commit is waiting for " + code(env.WaitingFor) + "."
	}
	if env.Message != "" {
		return text + "\n\n" + block("text", env.Message) + "\n"
	}
	return text + "\n\n"
}

func symbol(p *plan.Plan) string {
	switch {
	case p.Fails():
		return "❌"
	case len(p.Unfollowed) > 0, len(p.Effects) > 0 && p.Effects[0].Action <= plan.TakeOver:
		return "⚠️"
	default:
		return "✅"
	}
}

func caveats(p *plan.Plan) (text string) {
	unchecked := 0
	for _, effect := range p.Effects {
		if effect.Unchecked != "" {
			unchecked++
		}
	}
	if unchecked > 0 {
		text += fmt.Sprintf(". Not fully checked: %d", unchecked)
	}
	if p.Broken > 0 {
		text += fmt.Sprintf(". Apps that fail to build with or without it: %d", p.Broken)
	}
	return text
}

func waits(p *plan.Plan) string {
	if p.Waits == "" {
		return ""
	}
	return "\n⏳ A merge will wait at the Gate for " + code(clip(p.Waits, reserve)) + ".\n"
}

func holds(p *plan.Plan) string {
	if len(p.Holds) == 0 {
		return ""
	}
	var out strings.Builder
	if len(p.Unapproved()) == 0 {
		fmt.Fprintf(&out, "\n#### Approved by the trailer %s\n\n", code(v1alpha1.ApprovalTrailer))
	} else {
		fmt.Fprintf(&out, "\n#### Held until approved\n\nAdd the trailer %s to a commit, or run %s after the merge.\n\n", code(v1alpha1.ApprovalTrailer), code("lockstep approve"))
	}
	for _, hold := range p.Holds[:min(len(p.Holds), maxHolds)] {
		fmt.Fprintf(&out, "- %d to delete with %s: %s", hold.Objects, code(hold.App), code(hold.Why))
		if hold.NeedsCommand {
			out.WriteString(". This change's trailer does not release them")
		}
		out.WriteString("\n")
		for _, name := range hold.First {
			fmt.Fprintf(&out, "  - %s\n", code(name))
		}
	}
	if more := len(p.Holds) - maxHolds; more > 0 {
		fmt.Fprintf(&out, "- and those of %d more apps\n", more)
	}
	return out.String()
}

// unfollowed has as many lines as fit the room, and counts the others.
func unfollowed(p *plan.Plan, room int) string {
	if len(p.Unfollowed) == 0 {
		return ""
	}
	var out strings.Builder
	out.WriteString("\n#### Not followed: the change may affect these too\n\n")
	for i, u := range p.Unfollowed {
		entry := "- " + code(u.Name) + ": " + code(u.Why) + "\n"
		if out.Len()+len(entry) > room {
			fmt.Fprintf(&out, "- and %d more\n", len(p.Unfollowed)-i)
			break
		}
		out.WriteString(entry)
	}
	return out.String()
}

func unseen(p *plan.Plan) string {
	if len(p.Unseen) == 0 {
		return ""
	}
	var out strings.Builder
	out.WriteString("\n#### Not seen, for lack of rights\n\n")
	for _, what := range p.Unseen[:min(len(p.Unseen), maxUnseen)] {
		fmt.Fprintf(&out, "- %s\n", code(what))
	}
	if more := len(p.Unseen) - maxUnseen; more > 0 {
		fmt.Fprintf(&out, "- and %d more\n", more)
	}
	return out.String()
}

var headings = map[plan.Action]string{
	plan.Reject:   "Rejected",
	plan.Delete:   "Deleted",
	plan.Recreate: "Recreated: these are deleted and made again",
	plan.Clash:    "In a clash: another app renders these too, and keeps them",
	plan.Move:     "Moved: these keep their UID",
	plan.TakeOver: "Taken over: these exist already",
	plan.Abandon:  "Left behind: no longer in Git, and not pruned",
	plan.Change:   "Changed",
	plan.Create:   "Created",
}

// effects gives the room to the lines and problems first, and what is left to diffs.
func effects(all []plan.Effect, room int) string {
	var entries []string
	for _, effect := range all {
		entry := line(effect)
		if len(entry) > room {
			break
		}
		entries, room = append(entries, entry), room-len(entry)
	}
	var out strings.Builder
	cutDiffs := 0
	for i, entry := range entries {
		if i == 0 || all[i].Action != all[i-1].Action {
			fmt.Fprintf(&out, "\n#### %s\n\n", headings[all[i].Action])
		}
		out.WriteString(entry)
		if detail := diff(all[i]); len(detail) <= room {
			out.WriteString(detail)
			room -= len(detail)
		} else {
			cutDiffs++
		}
	}
	if cutLines := len(all) - len(entries); cutLines+cutDiffs > 0 {
		fmt.Fprintf(&out, "\n_Left out to fit: %d objects and %d more diffs._\n", cutLines, cutDiffs)
	}
	return out.String()
}

func line(effect plan.Effect) string {
	text := "- App " + code(effect.App)
	if effect.Object != "" {
		text = "- " + code(effect.Object) + " in " + code(effect.App)
	}
	switch {
	case effect.Other == "":
	case effect.Action == plan.Clash:
		text += " and " + code(effect.Other)
	default:
		text += ", from " + code(effect.Other)
	}
	if effect.Replaces != "" {
		text += ", in place of " + code(effect.Replaces)
	}
	if len(effect.Follows) > 0 {
		text += ", to use " + code(strings.Join(effect.Follows, ", "))
	}
	if effect.HoldsData {
		text += " ⚠️ **may take data with it**"
	}
	if effect.Unchecked != "" {
		text += " (not fully checked: " + effect.Unchecked + ")"
	}
	if effect.Problem != "" {
		return text + "\n\n" + block("text", clip(effect.Problem, maxDetail)) + "\n"
	}
	return text + "\n"
}

// diff folds a new object's manifest away, as the pull request shows it too.
func diff(effect plan.Effect) string {
	switch text := block("diff", clip(effect.Diff, maxDetail)); {
	case effect.Diff == "":
		return ""
	case effect.Action != plan.Create && effect.Action != plan.TakeOver:
		return "\n" + text + "\n"
	default:
		return "\n<details><summary>Manifest</summary>\n\n" + text + "\n</details>\n\n"
	}
}
