// Package inputs reads a filesystem on behalf of a build, and keeps a log from
// which to tell whether another filesystem would give the same answers.
package inputs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/limit"
)

var errPanicked = errors.New("reading the repository panicked")

// hasher is the optional method of kustomize.HashFS.
type hasher interface {
	Hash(name string) (string, error)
}

// Log holds the answers that a Recorder gave.
type Log struct {
	entries  map[string]Entry
	contents map[string]fingerprint
	listings map[string]listing
	// passed has each path on the way to an entry, and followed the links among them.
	passed, followed map[string]bool
}

// fingerprint identifies a file's content.
type fingerprint struct {
	size int64
	// refused is set for a file that was too large, and of which only the size is known.
	refused bool
	sum     [sha256.Size]byte
	// hash is the filesystem's own, if it has one.
	hash string
}

// Matches reports whether files gives every answer in the log.
func (l *Log) Matches(files fs.FS) bool {
	for name, want := range l.entries {
		if got, err := stat(files, name); err != nil || got != want {
			return false
		}
	}
	for name, want := range l.contents {
		if !want.matches(files, name) {
			return false
		}
	}
	for dir, want := range l.listings {
		if got, err := discover(files, dir); err != nil || !got.equal(want) {
			return false
		}
	}
	return true
}

// Concerns reports whether a change to a path, or to all beneath it, may change an answer.
func (l *Log) Concerns(name string) bool {
	for dir := range l.listings {
		if dir == "." || strings.HasPrefix(name+"/", dir+"/") {
			return true
		}
	}
	return l.passed[name]
}

// HasRead reports whether the build read a file, or went through a link.
func (l *Log) HasRead(name string) bool {
	_, isRead := l.contents[name]
	return isRead || l.followed[name]
}

// note keeps the paths that an entry depends on.
func (l *Log) note(name string, entry Entry) {
	detour := entry.detour()
	for i, passed := range append(detour, name) {
		if i < len(detour)-1 {
			l.followed[passed] = true
		}
		for ; !l.passed[passed]; passed = path.Dir(passed) {
			l.passed[passed] = true
		}
	}
}

// Skipped tells of the files that were passed over in folders without a kustomization file.
func (l *Log) Skipped() (warnings []string) {
	for _, dir := range slices.Sorted(maps.Keys(l.listings)) {
		warnings = append(warnings, l.listings[dir].skipped...)
	}
	return warnings
}

// Digest is equal for logs with the same answers. Reports store it for an app that fails to
// build, so another form would blame the newest commit for that app after an upgrade.
func (l *Log) Digest() string {
	type destination struct {
		Type Type
		Path string
	}
	destinations := make(map[string]destination, len(l.entries))
	for name, entry := range l.entries {
		destinations[name] = destination{entry.Type, entry.Path}
	}
	sums := make(map[string][sha256.Size]byte, len(l.contents))
	for name, content := range l.contents {
		sums[name] = content.sum
	}
	// Maps are printed in the order of their keys.
	return fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendf(nil, "%v %x %q", destinations, sums, l.listings)))
}

func (f fingerprint) matches(files fs.FS, name string) bool {
	if f.hash != "" && f.hash == ownHash(files, name) {
		return true
	}
	if size, err := sizeOf(files, name); err != nil || size != f.size {
		return false
	}
	if f.refused {
		return true
	}
	// Another kind of filesystem may hash the same content differently.
	data, err := readFile(files, name)
	return err == nil && sha256.Sum256(data) == f.sum
}

// ownHash is only a short cut, so a failure just means that there is none.
func ownHash(files fs.FS, name string) string {
	if h, ok := files.(hasher); ok {
		if hash, err := h.Hash(name); err == nil {
			return hash
		}
	}
	return ""
}

// Recorder answers a build's questions about a filesystem. It looks each path
// up once, so the build sees one state of it even if the files change. After a
// failure, or once its context ends, it refuses every question.
type Recorder struct {
	stopped func() error
	files   fs.FS
	maxSize int64
	data    map[string][]byte
	log     *Log
	err     error
}

// NewRecorder returns a Recorder of files, for use by one goroutine at a time. It reads
// no file of more than maxSize bytes.
func NewRecorder(ctx context.Context, files fs.FS, maxSize int64) *Recorder {
	return &Recorder{
		stopped: ctx.Err,
		files:   files,
		maxSize: maxSize,
		data:    map[string][]byte{},
		log: &Log{
			entries:  map[string]Entry{},
			contents: map[string]fingerprint{},
			listings: map[string]listing{},
			passed:   map[string]bool{},
			followed: map[string]bool{},
		},
	}
}

// Log returns the answers given so far.
func (r *Recorder) Log() *Log { return r.log }

// Err returns the first failure. A missing path or a file that is too large is an
// answer, not a failure.
func (r *Recorder) Err() error { return r.err }

// Stat tells what name is, and where it leads.
func (r *Recorder) Stat(name string) (Entry, error) {
	entry, err := remember(r, r.log.entries, name, stat)
	r.log.note(name, entry)
	return entry, err
}

// ReadFile returns the content of a file that Stat has found. The caller must
// not modify it.
func (r *Recorder) ReadFile(name string) ([]byte, error) {
	data, err := remember(r, r.data, name, r.read)
	if err == nil && r.log.contents[name].refused {
		return nil, limit.Errorf("--max-file-size", "%s: the file has more than %s", name, limit.Bytes(r.maxSize))
	}
	return data, err
}

func (r *Recorder) read(files fs.FS, name string) ([]byte, error) {
	size, err := sizeOf(files, name)
	if err != nil {
		return nil, err
	}
	if size > r.maxSize {
		r.log.contents[name] = fingerprint{size: size, refused: true}
		return nil, nil
	}
	data, err := readFile(files, name)
	if err == nil {
		r.log.contents[name] = fingerprint{size: size, sum: sha256.Sum256(data), hash: ownHash(files, name)}
	}
	return data, err
}

// Known returns the content of a file that counts as read, or nil.
func (r *Recorder) Known(name string) []byte {
	if _, isRead := r.log.contents[name]; !isRead {
		return nil
	}
	data, _ := r.ReadFile(name) // A failure stays in Err.
	return data
}

// Read returns the paths of the files that count as read, in order.
func (r *Recorder) Read() []string { return slices.Sorted(maps.Keys(r.log.contents)) }

// Kustomizations returns the lines of all kustomization files that have been read, in no order.
func (r *Recorder) Kustomizations() string {
	var text []byte
	for name, data := range r.data {
		if isKustomizationName(path.Base(name)) {
			text = append(append(text, data...), '\n')
		}
	}
	return string(text)
}

// Sum counts as reading a file, and returns its content's SHA-256. It spares the read if an
// earlier log, which may be nil, shows the file unchanged.
func (r *Recorder) Sum(name string, earlier *Log) ([sha256.Size]byte, error) {
	if earlier != nil {
		if known := earlier.contents[name]; known.hash != "" && known.size <= r.maxSize && known.hash == ownHash(r.files, name) {
			r.log.contents[name] = known
			return known.sum, nil
		}
	}
	_, err := r.ReadFile(name)
	return r.log.contents[name].sum, err
}

// Discover returns the resources of a folder that has no kustomization file,
// relative to it. Only they and the skipped are logged, so other files may come and go.
func (r *Recorder) Discover(dir string) ([]string, error) {
	found, err := remember(r, r.log.listings, dir, discover)
	return found.resources, err
}

func remember[T any](r *Recorder, answers map[string]T, name string, ask func(fs.FS, string) (T, error)) (T, error) {
	var none T
	if r.err == nil {
		r.err = r.stopped()
	}
	if r.err != nil {
		return none, r.err
	}
	if answer, ok := answers[name]; ok {
		return answer, nil
	}
	// This error stays if ask panics, which would leave a gap in the log.
	r.err = errPanicked
	answer, err := ask(r.files, name)
	if err != nil {
		r.err = fmt.Errorf("reading %s: %w", name, err)
		return none, r.err
	}
	r.err = nil
	answers[name] = answer
	return answer, nil
}
