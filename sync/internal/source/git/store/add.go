package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
)

// Add stores the pack that download writes, provided that it completes commits
// and keeps to the limits. The pack may be thin. A failure leaves the store as it was.
func (s *Store) Add(commits []plumbing.Hash, limits Limits, download func(io.Writer) error) error {
	return s.add(commits, func(file *os.File) error {
		bounded := &limit.Writer{To: file, Size: limits.Total(), Subject: "the download"}
		if err := download(bounded); err != nil {
			return cmp.Or(bounded.Err(), err)
		}
		return s.fixThin(file, limits.WithDefaults())
	})
}

// Compact returns a new store in the same folder, with one pack that holds
// commits and their trees and nothing else. The caller discards one of the two.
func (s *Store) Compact(commits []plumbing.Hash) (*Store, error) {
	var objects []plumbing.Hash
	err := s.walk(commits, func(hash plumbing.Hash) (bool, error) {
		objects = append(objects, hash)
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	compacted := New(s.dir)
	return compacted, compacted.add(commits, func(file *os.File) error {
		return s.appendObjects(file, packHeaderSize, 0, objects)
	})
}

// Verify checks that the index lists every object of the commits' trees. A
// store that fails is Damaged.
func (s *Store) Verify(commits []plumbing.Hash) error {
	return s.walk(commits, func(hash plumbing.Hash) (bool, error) {
		if !s.Has(hash) {
			return false, s.damage(hash, plumbing.ErrObjectNotFound)
		}
		return true, nil
	})
}

// add does not sync: a store is a cache, and a torn pack is found out by Open or
// by the hash of what is read.
func (s *Store) add(commits []plumbing.Hash, write func(*os.File) error) (err error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(s.dir, "*"+packSuffix)
	if err != nil {
		return err
	}
	defer file.Close()
	base := strings.TrimSuffix(file.Name(), packSuffix)
	defer func() {
		if err != nil {
			removePack(base)
		}
	}()

	if err := write(file); err != nil {
		return err
	}
	index, err := buildIndex(file)
	if err != nil {
		return fmt.Errorf("reading the pack: %w", err)
	}
	if err := writeIndex(base+indexSuffix, index); err != nil {
		return err
	}
	p, err := openPack(base, s.cache)
	if err != nil {
		return err
	}
	if err := s.checkCompletes(p, commits); err != nil {
		return errors.Join(err, p.Close())
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.packs = append(s.packs, p)
	if s.discarded {
		removePack(base)
	}
	return nil
}

// checkCompletes visits only the new objects, since the old ones are complete.
func (s *Store) checkCompletes(p *pack, commits []plumbing.Hash) error {
	candidate := &Store{packs: []*pack{p}}
	return candidate.walk(commits, func(hash plumbing.Hash) (bool, error) {
		switch {
		case s.Has(hash):
			return false, nil
		case candidate.Has(hash):
			return true, nil
		case slices.Contains(commits, hash):
			return false, fmt.Errorf("couldn't find commit %s", hash)
		}
		return false, fmt.Errorf("the server left out object %s", hash)
	})
}

// walk calls visit once for each commit and each object of its tree, and looks
// inside those for which visit returns true.
func (s *Store) walk(commits []plumbing.Hash, visit func(plumbing.Hash) (bool, error)) error {
	type item struct {
		hash plumbing.Hash
		kind plumbing.ObjectType
	}
	var pending []item
	for _, hash := range commits {
		pending = append(pending, item{hash, plumbing.CommitObject})
	}
	seen := map[plumbing.Hash]bool{}
	for len(pending) > 0 {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if seen[next.hash] {
			continue
		}
		seen[next.hash] = true

		switch descend, err := visit(next.hash); {
		case err != nil:
			return err
		case descend && next.kind == plumbing.CommitObject:
			commit, err := s.Commit(next.hash)
			if err != nil {
				return err
			}
			pending = append(pending, item{commit.TreeHash, plumbing.TreeObject})
		case descend && next.kind == plumbing.TreeObject:
			entries, err := s.Tree(next.hash)
			if err != nil {
				return err
			}
			for _, entry := range entries {
				if entry.Mode == filemode.Dir {
					pending = append(pending, item{entry.Hash, plumbing.TreeObject})
				} else if entry.Mode != filemode.Submodule {
					pending = append(pending, item{entry.Hash, plumbing.BlobObject})
				}
			}
		}
	}
	return nil
}
