package image

import (
	"context"
	"path/filepath"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/akkanode"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

// AkkaNodeName names the image that has an application for each toolkit. The
// working directory, /opt/akka or /opt/pekko, chooses one.
const AkkaNodeName = "localhost/lockstep-akka:1"

// AkkaNode returns the path of the image [AkkaNodeName].
func AkkaNode(ctx context.Context, box tools.Box) (string, error) {
	name, applications := "image", map[string]string{}
	for _, toolkit := range akkanode.Toolkits() {
		folder, err := toolkit.Build(ctx, box)
		if err != nil {
			return "", err
		}
		name, applications["opt/"+toolkit.Name] = filepath.Base(folder)+"-"+name, folder
	}
	dir, err := box.Folder(ctx, name, func(dir string) error {
		root := files{}
		if err := addJava(ctx, box, root, filepath.Join(dir, "java")); err != nil {
			return err
		}
		for place, folder := range applications {
			if err := root.copyTree(place, folder); err != nil {
				return err
			}
		}
		return write(filepath.Join(dir, archiveName), AkkaNodeName, runtime.GOARCH, root, v1.Config{
			Entrypoint: []string{"/opt/java/bin/java", "-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-XX:-CreateCoredumpOnCrash", "-cp", ".:lib/*", "Main"},
			Env:        []string{"LD_LIBRARY_PATH=/lib"},
		})
	})
	return filepath.Join(dir, archiveName), err
}
