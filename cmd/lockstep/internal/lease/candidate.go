package lease

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/gofrs/flock"
)

// A Candidate is a process's part in an election.
//
// Its identity belongs to a data folder, which it locks. Whoever gets that lock knows that the
// last process with the identity has ended. So a restart after a crash leads at once, where a
// stranger would wait for the Lease to expire.
type Candidate struct {
	// Identity starts with the name of the host or pod.
	Identity string
	// Folder is for this process's data alone.
	Folder string

	lock *flock.Flock
}

// NewCandidate locks a folder, or one beneath it if another process has that.
func NewCandidate(root string) (*Candidate, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	c := &Candidate{Folder: root}
	for n := 2; ; n++ {
		if err := os.MkdirAll(c.Folder, 0o700); err != nil {
			return nil, err
		}
		c.lock = flock.New(filepath.Join(c.Folder, "lock"))
		if locked, err := c.lock.TryLock(); err != nil {
			return nil, fmt.Errorf("locking %s: %w", c.Folder, err)
		} else if locked {
			break
		}
		c.Folder = filepath.Join(root, "process-"+strconv.Itoa(n))
	}
	if c.Identity, err = identityOf(c.Folder); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close frees the folder and the identity for the next process.
func (c *Candidate) Close() error { return c.lock.Close() }

// identityOf depends on the host and the path too, so that a copy of a folder has another.
func identityOf(folder string) (string, error) {
	path := filepath.Join(folder, "identity")
	seed, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(seed) == 0 {
		seed = []byte(rand.Text())
		err = os.WriteFile(path, seed, 0o600)
	}
	if err != nil {
		return "", err
	}
	host, err := os.Hostname()
	sum := sha256.Sum256(append(seed, folder...))
	return fmt.Sprintf("%s_%x", host, sum[:8]), err
}
