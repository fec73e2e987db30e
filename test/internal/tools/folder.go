package tools

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Folder returns the path of a folder that fill has filled, once for all
// processes. The name must change with the content. Fill may use the box, and
// gets another path than the final one.
func (b Box) Folder(ctx context.Context, name string, fill func(dir string) error) (string, error) {
	dir := filepath.Join(b.Dir, "made", name)
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	defer b.reportWhile("preparing " + name)()
	lock := flock.New(dir + ".lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return "", fmt.Errorf("locking %s: %w", dir, err)
	}
	if exists(dir) {
		return dir, nil
	}

	b.report("preparing " + name)
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	if err := os.Mkdir(partial, 0o755); err != nil {
		return "", err
	}
	if err := fill(partial); err != nil {
		return "", fmt.Errorf("preparing %s: %w", name, err)
	}
	return dir, os.Rename(partial, dir)
}

// Digest returns a short name for what a folder is made from.
func Digest(content []byte) string { return fmt.Sprintf("%.6x", sha256.Sum256(content)) }
