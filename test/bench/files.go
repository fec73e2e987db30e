package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func appName(number int) string { return fmt.Sprintf("app%04d", number) }

// kinds are those of every ten objects.
var kinds = []string{"ConfigMap", "ConfigMap", "ConfigMap", "ConfigMap", "Service", "Service", "Secret", "Secret", "ServiceAccount", "ServiceAccount"}

func objectName(app string, number int) string { return fmt.Sprint(app, "-", number) }

// object returns the file of one of an app's objects. Every app's first is a ConfigMap.
func object(app string, number int, value string) (name, content string) {
	switch name = objectName(app, number); kinds[number%len(kinds)] {
	case "ConfigMap":
		content = sample.ConfigMap(name, value)
	case "Service":
		content = sample.Service(name, 80)
	case "Secret":
		content = sample.Secret(name, value)
	default:
		content = sample.ServiceAccount(name)
	}
	return fmt.Sprintf("apps/%s/%d.yaml", app, number), sample.InNamespace(namespace, content)
}

// monorepo has a folder for each app, with a file for each object and a kustomization that lists them.
func monorepo(apps, objects int) gitea.Files {
	files := gitea.Files{}
	for i := range apps {
		var list strings.Builder
		for j := range objects {
			name, content := object(appName(i), j, "first")
			files[name] = content
			fmt.Fprintln(&list, "-", path.Base(name))
		}
		files["apps/"+appName(i)+"/kustomization.yaml"] = "resources:\n" + list.String()
	}
	return files
}

// oneLine changes the value of an app's first object.
func oneLine(app, value string) gitea.Files {
	name, content := object(app, 0, value)
	return gitea.Files{name: content}
}

// importCommits adds commits to a branch of the work tree, much faster than one by one. They
// follow the commit from, unless that is empty.
func (a *arena) importCommits(ctx context.Context, branch, from string, count int, files func(commit int) gitea.Files) error {
	var stream bytes.Buffer
	for i := range count {
		fmt.Fprintf(&stream, "commit refs/heads/%s\ncommitter Developer <developer@example.invalid> %d +0000\ndata 6\nChange\n", branch, time.Now().Unix())
		if i == 0 && from != "" {
			fmt.Fprintln(&stream, "from", from)
		}
		for name, content := range files(i) {
			fmt.Fprintf(&stream, "M 644 inline %s\ndata %d\n%s\n", name, len(content), content)
		}
	}
	_, err := a.repo.GitWithInput(ctx, &stream, "fast-import", "--quiet")
	return err
}

// prepareCommits puts commits that follow the branch on the server, under another name. It returns
// them oldest first.
func (a *arena) prepareCommits(ctx context.Context, branch string, count int, files func(commit int) gitea.Files) ([]string, error) {
	head, err := a.repo.Git(ctx, "ls-remote", "origin", "refs/heads/"+gitea.Branch)
	head, _, _ = strings.Cut(head, "\t")
	importErr := a.importCommits(ctx, branch, head, count, files)
	_, pushErr := a.repo.Git(ctx, "push", "origin", branch)
	coming, listErr := a.repo.Git(ctx, "rev-list", "--reverse", head+".."+branch)
	return strings.Fields(coming), cmp.Or(err, importErr, pushErr, listErr)
}
