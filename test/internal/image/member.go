package image

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/member"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

const (
	// MemberRepository names the member's image, whose tag is [member.Version].
	MemberRepository = "localhost/lockstep-hazelcast"
	// PauseName is the image that holds a pod's namespaces open.
	PauseName = "localhost/lockstep-pause:1"

	archiveName = "image.tar"
	javaModules = "java.se,jdk.unsupported,jdk.management,jdk.net,jdk.crypto.ec"
)

//go:embed hz.sh
var startScript []byte

// Pause returns the path of the image [PauseName].
func Pause(ctx context.Context, box tools.Box) (string, error) {
	dir, err := box.Folder(ctx, "pause-image", func(dir string) error {
		root, err := withShell(ctx, box)
		if err != nil {
			return err
		}
		return write(filepath.Join(dir, archiveName), PauseName, runtime.GOARCH, root, v1.Config{Entrypoint: []string{"/bin/sleep", "2147483647"}})
	})
	return filepath.Join(dir, archiveName), err
}

// Member returns the path of an image with the layout and the command of the
// official one, made of package member's jars and this machine's Java.
func Member(ctx context.Context, box tools.Box) (string, error) {
	distribution, err := member.Get(ctx, box)
	if err != nil {
		return "", err
	}
	dir, err := box.Folder(ctx, "member-curl-image-"+distribution.Digest+"-"+tools.Digest(startScript), func(dir string) error {
		root, err := withShell(ctx, box)
		if err != nil {
			return err
		}
		if err := addJava(ctx, box, root, filepath.Join(dir, "java")); err != nil {
			return err
		}
		if err := addCurl(ctx, box, root); err != nil {
			return err
		}
		for _, jar := range distribution.Jars {
			if err := root.copy("opt/hazelcast/lib/"+filepath.Base(jar), jar); err != nil {
				return err
			}
		}
		root["opt/hazelcast/bin/hz"] = entry{content: startScript}
		return write(filepath.Join(dir, archiveName), MemberRepository+":"+member.Version, runtime.GOARCH, root, v1.Config{
			Cmd:        []string{"hz", "start"},
			WorkingDir: "/opt/hazelcast",
			Env: []string{
				"PATH=/opt/hazelcast/bin:/opt/java/bin:/bin",
				"LD_LIBRARY_PATH=/lib",
				"HAZELCAST_CONFIG=config/hazelcast-docker.xml",
				"HZ_PHONE_HOME_ENABLED=false",
				"JAVA_TOOL_OPTIONS=" + member.JavaOptions,
			},
		})
	})
	return filepath.Join(dir, archiveName), err
}

func withShell(ctx context.Context, box tools.Box) (files, error) {
	busybox, err := box.Path(ctx, tools.Busybox)
	if err != nil {
		return nil, err
	}
	root := files{}
	for _, applet := range []string{"sh", "sleep", "kill", "cat", "nslookup"} {
		root["bin/"+applet] = entry{target: "busybox"}
	}
	return root, root.copy("bin/busybox", busybox)
}

// addJava links a runtime in the folder scratch, and adds it with its libraries.
func addJava(ctx context.Context, box tools.Box, root files, scratch string) error {
	jlink, err := box.Path(ctx, tools.Jlink)
	if err != nil {
		return err
	}
	for _, command := range [][]string{
		{jlink, "--add-modules", javaModules, "--no-header-files", "--no-man-pages", "--output", scratch},
		{filepath.Join(scratch, "bin", "java"), "-Xshare:dump"}, // Shortens each start.
	} {
		if _, err := process.Output(exec.CommandContext(ctx, command[0], command[1:]...)); err != nil {
			return err
		}
	}
	return errors.Join(root.copyTree("opt/java", scratch), addLibraries(ctx, root, scratch, javaBinaries...), os.RemoveAll(scratch))
}

var javaBinaries = []string{"bin/java", "lib/server/libjvm.so", "lib/libzip.so", "lib/libnet.so", "lib/libnio.so", "lib/libjimage.so"}

// addCurl adds what the official image has to download remoteURLs with.
func addCurl(ctx context.Context, box tools.Box, root files) error {
	curl, err := box.Path(ctx, tools.Curl)
	if err != nil {
		return err
	}
	return errors.Join(root.copy("bin/curl", curl), addLibraries(ctx, root, box.Bin(), curl))
}

// lddLine matches "libc.so.6 => /lib/libc.so.6 (0x…)" and, without the arrow, the loader.
var lddLine = regexp.MustCompile(`(?m)^\s+(\S+ => )?(/\S+) \(0x`)

// addLibraries adds those that some binaries need from outside the folder home.
func addLibraries(ctx context.Context, root files, home string, binaries ...string) error {
	ldd := exec.CommandContext(ctx, "ldd", binaries...)
	ldd.Dir = home
	report, err := process.Output(ldd)
	if err != nil {
		return err
	}
	for _, match := range lddLine.FindAllStringSubmatch(report, -1) {
		isLoader, library := match[1] == "", match[2]
		place := "lib/" + filepath.Base(library)
		if isLoader {
			place = library[1:]
		} else if inside, err := filepath.Rel(home, library); err == nil && filepath.IsLocal(inside) {
			continue
		}
		if err := root.copy(place, library); err != nil {
			return err
		}
	}
	return nil
}
