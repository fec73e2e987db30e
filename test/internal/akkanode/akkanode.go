// Package akkanode builds the smallest application that forms a cluster through
// the Kubernetes API, from one source for both Akka and Apache Pekko.
package akkanode

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"text/template"

	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

//go:embed app
var sources embed.FS

// Toolkit is Akka or Pekko.
type Toolkit struct {
	// Name begins its settings, artifacts and addresses, and Title its classes.
	Name, Title    string
	Package        string
	ManagementPort int
	// Releases pin the core modules too, since a mix of versions does not start.
	Releases []Release
}

// Release is a set of Maven artifacts, each without the toolkit's name and Scala's version.
type Release struct {
	Group, Version string
	Artifacts      []string
}

// Toolkits returns both, Akka in its last releases under the Apache licence.
func Toolkits() []Toolkit {
	core := []string{"cluster", "cluster-sharding", "discovery", "stream"}
	management := []string{"management", "management-cluster-http", "management-cluster-bootstrap"}
	discovery := []string{"discovery-kubernetes-api"}
	return []Toolkit{
		{"akka", "Akka", "akka", 8558, []Release{
			{"com.typesafe.akka", "2.6.21", core},
			{"com.lightbend.akka.management", "1.1.4", management},
			{"com.lightbend.akka.discovery", "1.1.4", discovery},
		}},
		{"pekko", "Pekko", "org.apache.pekko", 7626, []Release{
			{"org.apache.pekko", "1.1.5", core},
			{"org.apache.pekko", "1.1.1", slices.Concat(management, discovery)},
		}},
	}
}

// Build returns a folder with the class Main, its settings, and the jars in lib.
// The folder's name changes with its content.
func (t Toolkit) Build(ctx context.Context, box tools.Box) (string, error) {
	files, err := t.render()
	if err != nil {
		return "", err
	}
	return box.Folder(ctx, t.Name+"-"+tools.Digest(fmt.Append(nil, files)), func(dir string) error {
		for name, content := range files {
			if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
				return err
			}
		}
		if err := box.RunJava(ctx, dir, tools.Maven, "--batch-mode", "--quiet", "--strict-checksums", "dependency:copy-dependencies", "-DoutputDirectory=lib"); err != nil {
			return err
		}
		return box.RunJava(ctx, dir, tools.Javac, "--release", "17", "-proc:none", "-cp", "lib/*", "Main.java")
	})
}

func (t Toolkit) render() (map[string][]byte, error) {
	templates, err := template.ParseFS(sources, "app/*")
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, source := range templates.Templates() {
		var content bytes.Buffer
		err = errors.Join(err, source.Execute(&content, t))
		files[source.Name()] = content.Bytes()
	}
	return files, err
}
