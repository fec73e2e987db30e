package local

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os/exec"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// memoSize is how many bytes of objects are kept. Many apps read the same files, and each question
// to git costs a trip to another process.
const memoSize = 32 << 20

// objects is a conversation with `git cat-file --batch`. It implements files.Objects.
type objects struct {
	mu      sync.Mutex
	process *exec.Cmd
	ask     io.WriteCloser
	answers *bufio.Reader
	// memo has the objects that were asked for first, which take up memoUsed bytes.
	memo     map[plumbing.Hash][]byte
	memoUsed int
}

func (o *objects) start(cmd *exec.Cmd) error {
	ask, askErr := cmd.StdinPipe()
	answers, err := cmd.StdoutPipe()
	if err := cmp.Or(askErr, err, cmd.Start()); err != nil {
		return err
	}
	o.process, o.ask, o.answers, o.memo = cmd, ask, bufio.NewReader(answers), map[plumbing.Hash][]byte{}
	return nil
}

func (o *objects) stop() {
	if o.process != nil {
		_, _ = o.ask.Close(), o.process.Wait() // All that it had to say has been read.
	}
}

// Blob returns the content of an object of any type.
func (o *objects) Blob(hash plumbing.Hash) ([]byte, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if content, isKnown := o.memo[hash]; isKnown {
		return bytes.Clone(content), nil
	}
	content, err := o.read(hash)
	if err == nil && o.memoUsed+len(content) <= memoSize {
		o.memo[hash], o.memoUsed = bytes.Clone(content), o.memoUsed+len(content)
	}
	return content, err
}

func (o *objects) read(hash plumbing.Hash) ([]byte, error) {
	if _, err := fmt.Fprintln(o.ask, hash); err != nil {
		return nil, fmt.Errorf("asking git: %w", err)
	}
	header, _ := o.answers.ReadString('\n') // A failure leaves no size to find.
	var name, kind string
	var size int
	if _, err := fmt.Sscan(header, &name, &kind, &size); err != nil {
		return nil, fmt.Errorf("this clone lacks the object %s", hash)
	}
	content := make([]byte, size+len("\n"))
	_, err := io.ReadFull(o.answers, content)
	return content[:size], err
}

// Has implements files.Objects.
func (o *objects) Has(hash plumbing.Hash) bool {
	_, err := o.Blob(hash)
	return err == nil
}

// Size implements files.Objects.
func (o *objects) Size(hash plumbing.Hash) (int64, error) {
	content, err := o.Blob(hash)
	return int64(len(content)), err
}

// Tree implements files.Objects.
func (o *objects) Tree(hash plumbing.Hash) ([]object.TreeEntry, error) {
	content, err := o.Blob(hash)
	if err != nil {
		return nil, err
	}
	var encoded plumbing.MemoryObject
	var tree object.Tree
	encoded.SetType(plumbing.TreeObject)
	_, _ = encoded.Write(content) // It is in memory.
	err = tree.Decode(&encoded)
	return tree.Entries, err
}
