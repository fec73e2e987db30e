// Package example readies the repositories in examples/ for a local forge and
// cluster, as their READMEs tell a user to.
package example

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
	"github.com/lockstep-gitops/lockstep/test/internal/member"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

// SyncNamespace holds every example's sources and Kustomizations.
const SyncNamespace = "flux-system"

// Example is the name of a folder in examples/, and of the namespace of its apps.
type Example string

// All returns every example.
func All() ([]Example, error) {
	root, err := tools.ProjectRoot()
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(filepath.Join(root, "examples"))
	var all []Example
	for _, entry := range entries {
		if entry.IsDir() {
			all = append(all, Example(entry.Name()))
		}
	}
	return all, err
}

// Files returns the example's files, with url in place of its made-up address and
// memberRepository in place of Hazelcast's image. Its Java sources, if any, are built.
func (e Example) Files(ctx context.Context, url, memberRepository string) (gitea.Files, error) {
	root, err := tools.ProjectRoot()
	if err != nil {
		return nil, err
	}
	folder := os.DirFS(filepath.Join(root, "examples", string(e)))
	files := gitea.Files{}
	local := strings.NewReplacer("https://gitea.example.com/acme/"+string(e), url, "docker.io/hazelcast/hazelcast", memberRepository)
	err = fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, path)
		files[path] = local.Replace(string(content))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading examples/%s: %w", e, err)
	}
	return files, addJar(ctx, folder, files)
}

// addJar builds the Jet jobs in the folder "src" as the example's README says.
func addJar(ctx context.Context, folder fs.FS, files gitea.Files) error {
	if sources, err := fs.Glob(folder, "src/*.java"); len(sources) == 0 {
		return err
	}
	box, err := tools.ProjectBox(os.Stderr)
	if err != nil {
		return err
	}
	jar, err := member.BuildJar(ctx, box, folder)
	files["hazelcast/jobs.jar"] = string(jar)
	return err
}

// Bootstrap returns the arguments of the kubectl commands that connect a
// cluster to the example, of which workTree is a clone.
func (e Example) Bootstrap(workTree string, forge *gitea.Server, account *instaclustr.Account) [][]string {
	cluster := filepath.Join(workTree, "cluster")
	return [][]string{
		{"apply", "-f", filepath.Join(cluster, "namespaces.yaml")},
		createSecret(SyncNamespace, string(e)+"-git", forge.User, "password="+forge.Token),
		createSecret(string(e), "instaclustr", account.Username, "apiKey="+account.APIKey),
		{"apply", "--server-side", "-k", cluster},
	}
}

func createSecret(namespace, name, username, credential string) []string {
	return []string{"-n", namespace, "create", "secret", "generic", name, "--from-literal=username=" + username, "--from-literal=" + credential}
}
