// Command image wraps a lockstep binary in a container image. `make image` runs it.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"

	"github.com/lockstep-gitops/lockstep/test/internal/image"
)

func main() {
	binary := flag.String("binary", "bin/lockstep", "a static binary for Linux")
	arch := flag.String("arch", runtime.GOARCH, "the binary's architecture")
	name := flag.String("name", image.LockstepName, "the image's name and tag")
	output := flag.String("output", "bin/lockstep-image.tar", "the archive to write")
	flag.Parse()

	if err := image.Lockstep(*output, *name, *binary, *arch); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
	fmt.Printf("%s holds %s for linux/%s\n", *output, *name, *arch)
}
