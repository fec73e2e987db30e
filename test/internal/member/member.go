// Package member assembles the Hazelcast member that tests run: the open-source
// jar from Maven Central, and a main class of our own.
package member

import (
	"archive/zip"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

const (
	// Version is Hazelcast's.
	Version = "5.7.0"
	// MainClass starts a member as Hazelcast's own starter does, from the file
	// that the system property hazelcast.config names. It needs Java 17 or later.
	MainClass = "lockstep.member.Main"
	// JavaOptions let many members share a small machine. The rest are those
	// that Hazelcast asks for.
	JavaOptions = "-Xmx256m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -XX:-CreateCoredumpOnCrash" +
		" -Dhazelcast.phone.home.enabled=false --add-opens=java.base/java.lang=ALL-UNNAMED" +
		" --add-opens=java.base/sun.nio.ch=ALL-UNNAMED --add-opens=java.management/sun.management=ALL-UNNAMED" +
		" --add-opens=jdk.management/com.sun.management.internal=ALL-UNNAMED --add-exports=java.base/jdk.internal.ref=ALL-UNNAMED"
)

const jarName = "lockstep-member.jar"

var artifacts = []string{
	"com.hazelcast:hazelcast:" + Version,
	"javax.cache:cache-api:1.1.1", // Without it a member has no Cache.
}

//go:embed java/*.java
var sources embed.FS

// Distribution is all that it takes to run a member.
type Distribution struct {
	// Java is the path of the java program.
	Java string
	// Jars has the paths of Hazelcast, its dependencies and our own classes.
	Jars []string
	// Digest changes with the jars.
	Digest string
}

// Classpath returns the value for java's option -cp.
func (d Distribution) Classpath() string {
	return strings.Join(d.Jars, string(filepath.ListSeparator))
}

// Get returns the distribution in the box, assembling it first if need be. Any
// number of processes may call it at once.
func Get(ctx context.Context, box tools.Box) (Distribution, error) {
	java, err := box.Path(ctx, tools.Java)
	if err != nil {
		return Distribution{}, err
	}
	d := Distribution{Java: java}
	for _, artifact := range artifacts {
		name := strings.ReplaceAll(artifact, ":", "-")
		if err := d.add(ctx, box, name, func(dir string) error { return download(ctx, box, artifact, dir) }); err != nil {
			return Distribution{}, err
		}
	}
	if d.Digest, err = digestOf(sources); err != nil {
		return Distribution{}, err
	}
	err = d.add(ctx, box, "member-"+d.Digest, func(dir string) error { return compile(ctx, box, sources, d.Classpath(), dir) })
	return d, err
}

// add appends the jars that fill leaves in a folder of the box.
func (d *Distribution) add(ctx context.Context, box tools.Box, name string, fill func(dir string) error) error {
	dir, err := box.Folder(ctx, name, fill)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".jar" {
			d.Jars = append(d.Jars, filepath.Join(dir, entry.Name()))
		}
	}
	return err
}

func download(ctx context.Context, box tools.Box, artifact, dir string) error {
	return box.RunJava(ctx, dir, tools.Maven, "--batch-mode", "--quiet", "--strict-checksums", "dependency:copy", "-Dartifact="+artifact, "-DoutputDirectory="+dir)
}

// compile leaves the classes of a tree of sources in dir, as the jar jarName.
func compile(ctx context.Context, box tools.Box, sources fs.FS, classpath, dir string) error {
	javac, err := box.Path(ctx, tools.Javac)
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, sources); err != nil {
		return err
	}
	files, err := javaFiles(sources)
	if err != nil {
		return err
	}
	options := []string{"-J-XX:TieredStopAtLevel=1", "--release", "17", "-proc:none", "-cp", classpath, "-d", "classes"}
	cmd := exec.CommandContext(ctx, javac, append(options, files...)...)
	cmd.Dir = dir
	if _, err := process.Output(cmd); err != nil {
		return err
	}
	jar, err := os.Create(filepath.Join(dir, jarName))
	if err != nil {
		return err
	}
	archive := zip.NewWriter(jar)
	return errors.Join(archive.AddFS(os.DirFS(filepath.Join(dir, "classes"))), archive.Close(), jar.Close())
}

// javaFiles lists the sources in the folders at the top of a tree.
func javaFiles(sources fs.FS) ([]string, error) { return fs.Glob(sources, "*/*.java") }

// digestOf changes with anything that a jar is made from.
func digestOf(sources fs.FS) (string, error) {
	files, err := javaFiles(sources)
	if err != nil {
		return "", err
	}
	all := fmt.Appendln(nil, artifacts)
	for _, file := range files {
		text, err := fs.ReadFile(sources, file)
		if err != nil {
			return "", err
		}
		all = append(all, text...)
	}
	return tools.Digest(all), nil
}
