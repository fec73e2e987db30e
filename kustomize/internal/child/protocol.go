// Package child runs one build in a process of its own: the running executable,
// started again with a marker in its environment.
//
// The parent writes a render.Request to the child's standard input. The child
// writes a handshake, then questions about the repository, each of which the
// parent answers, and last the result. So the parent still sees every read.
package child

import (
	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/render"
)

const (
	marker = "LOCKSTEP_KUSTOMIZE_CHILD"
	// handshake sets the protocol apart from whatever the initialisation of other
	// packages has printed.
	handshake = "lockstep kustomize child\n"
	// exitMemory is the status with which a child ends itself at the limit.
	exitMemory = 3
)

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
