package diskcache

import (
	"bytes"
	"io"
	"os"
	"regexp"

	"github.com/opencontainers/go-digest"
)

// headSize is how far into an executable Go's own tools look for its build ID.
const headSize = 32 << 10

// identifyExecutable returns a digest that differs between any two builds of the program.
func identifyExecutable() (digest.Digest, error) {
	name, err := os.Executable()
	if err != nil {
		return "", err
	}
	executable, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer executable.Close()
	return identify(executable)
}

// identify reads only the head of an executable that has Go's build ID there, which is a hash of
// all that went into it. Some packagers leave that out.
func identify(executable io.Reader) (digest.Digest, error) {
	head, err := io.ReadAll(io.LimitReader(executable, headSize))
	if err != nil || buildID.Match(head) {
		return digest.FromBytes(head), err
	}
	return digest.FromReader(io.MultiReader(bytes.NewReader(head), executable))
}

// buildID matches the four hashes that the go command writes.
var buildID = regexp.MustCompile(`([\w-]{20}/){3}[\w-]{20}`)
