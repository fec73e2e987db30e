// Package child runs one build in a process of its own.
//
// The parent sends a render.Request. The child sends questions about the repository, each of
// which the parent answers, and last the result. So the parent still sees every read.
package child

import (
	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/render"
)

const job = "kustomize"

type operation int

const (
	opStat operation = iota + 1
	opReadFile
	opDiscover
	opDecrypt
	opFinish
)

// message goes from the child to the parent.
type message struct {
	Operation operation
	// Name is the path that a question is about.
	Name string
	// Manifests or Failure is the result that opFinish carries.
	Manifests []render.Manifest
	Failure   string
}

// answer has the one field set that its question asks for. It has none for an
// error of reading: the parent then ends the child.
type answer struct {
	Entry inputs.Entry
	Data  []byte
	Names []string
	// Failure says that a file is too large, or why it cannot be decrypted, which
	// is the build's own fault.
	Failure string
}
