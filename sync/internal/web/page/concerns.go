package page

import (
	"fmt"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/detail"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
)

// A concern needs a person.
type concern struct {
	// Path is empty if it has no view of its own.
	Name, Path string
	Badge      badge
	Text       string
	// Command is what that person would type.
	Command string
}

// concernsOf begins with the sources, since nothing else is up to date while one fails.
func concernsOf(sources []sourceRow, gates []v1alpha1.Gate, reports []v1alpha1.Report, apps []appRow) (all []concern) {
	for _, s := range sources {
		object := fmt.Sprintf("-n %s %s/%s", s.Key.Namespace, strings.ToLower(s.Key.Kind), s.Key.Name)
		switch s.Badge {
		case failed:
			all = append(all, concern{Name: s.Name, Badge: failed, Text: s.Message, Command: "kubectl describe " + object})
		case resting:
			all = append(all, concern{Name: s.Name, Badge: resting, Text: "It takes nothing new.", Command: "kubectl patch " + object + ` --type=merge -p '{"spec":{"suspend":null}}'`})
		}
	}
	for i := range gates {
		all = append(all, concernsOfGate(&gates[i])...)
	}
	for i := range reports {
		if r := &reports[i]; failureOf(r) != "" {
			all = append(all, concern{Name: "Report/" + client.ObjectKeyFromObject(r).String(), Badge: failed, Text: failureOf(r), Command: "kubectl describe -n " + r.Namespace + " report/" + r.Name})
		}
	}
	for _, row := range apps {
		all = append(all, concernsOfApp(row.app, row.Summary, row.Pods)...)
	}
	return all
}

func concernsOfGate(g *v1alpha1.Gate) (all []concern) {
	name, source := "Gate/"+client.ObjectKeyFromObject(g).String(), fmt.Sprintf("-n %s --source %s", g.Namespace, g.Spec.SourceRef.Name)
	if failure := failureOf(g); failure != "" {
		all = append(all, concern{Name: name, Badge: failed, Text: failure, Command: "kubectl describe -n " + g.Namespace + " gate/" + g.Name})
	}
	if admitted := g.Status.Admitted; gate.IsRolledBack(&g.Status) {
		text := gate.DescribeAdmission(admitted) + " at " + moment(admitted.At.Time) + ". Git still has it: push a fix or a revert."
		all = append(all, concern{Name: name, Badge: rolledBack, Text: text, Command: "lockstep history " + source})
	}
	if queue := g.Status.Waiting; len(queue) > 0 {
		newest := forge.ShortCommit(queue[0].Commit)
		text := newest + ": " + gate.DescribeWait(queue[0])
		if len(queue) > 1 {
			text += fmt.Sprintf(". Commits that wait before it: %d", len(queue)-1)
		}
		all = append(all, concern{Name: name, Badge: waiting, Text: text, Command: "lockstep promote " + source + " " + newest})
	}
	return all
}

func concernsOfApp(a *app.App, s detail.Summary, pods []string) (all []concern) {
	add := func(b badge, text, verb string) {
		c := concern{Name: app.Name(a.Key, ""), Path: appPath(a.Key), Badge: b, Text: text}
		if verb != "" {
			c.Command = commandFor(verb, a.Key)
		}
		all = append(all, c)
	}
	switch {
	case s.Phase == app.Failed:
		add(failed, s.Message, "status")
	case len(pods) > 0:
		add(pending, strings.Join(pods, "\n"), "status")
	case s.Phase == app.Suspended && a.Condition(v1alpha1.SuspendedCondition).Reason == v1alpha1.SuspendedInGitReason:
		add(resting, s.Suspension, "")
	case s.Phase == app.Suspended:
		add(resting, s.Suspension, "resume")
	}
	if s.Held != "" {
		add(held, s.Held, "approve")
	}
	return all
}

// commandFor needs no quotes: the API server allows none of the shell's characters in these names.
func commandFor(verb string, key app.Key) string {
	return fmt.Sprintf("lockstep %s -n %s %s", verb, key.Namespace, app.LocalName(key))
}
