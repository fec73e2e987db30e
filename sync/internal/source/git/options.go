package git

import (
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

// ErrInclude means that an Include does not fit the files.
var ErrInclude = errors.New("cannot include")

// CheckoutOptions say how the files of a checkout differ from the commit's tree. The fields
// take effect in their order.
type CheckoutOptions struct {
	Submodules bool
	// Sparse names the only folders to keep, if any.
	Sparse   []string
	Includes []Include
	// Ignore is patterns that outrank those of .sourceignore files.
	Ignore string
	// Whole ignores nothing.
	Whole bool
}

// An Include copies a file or folder from another source.
type Include struct {
	Name     string
	Files    *files.FS
	From, To string
}

// Apply returns the files of a tree that is in no mirror. It leaves out submodules.
func (s CheckoutOptions) Apply(objects files.Objects, root plumbing.Hash) (*files.FS, error) {
	s.Submodules = false
	return s.files(objects, files.NewReader(objects), root, submodules{}, Limits{}.WithDefaults())
}

// files returns the files of a tree. The reader is that of the objects.
func (s CheckoutOptions) files(objects files.Objects, reader *files.Reader, root plumbing.Hash, modules submodules, limits Limits) (*files.FS, error) {
	if !s.Submodules && len(s.Sparse)+len(s.Includes) == 0 {
		return s.filter(reader, root, limits)
	}
	builder := files.NewTreeBuilder(objects)
	var err error
	if s.Submodules {
		modules.count = new(int)
		if root, err = modules.graft(builder, root); err != nil {
			return nil, err
		}
	}
	var whole plumbing.Hash
	if len(s.Sparse) > 0 {
		whole = root
		if root, err = keepOnly(builder, root, s.Sparse); err != nil {
			return nil, err
		}
	}
	for _, include := range s.Includes {
		if root, err = include.into(builder, root); err != nil {
			return nil, fmt.Errorf("%w '%s': %w", ErrInclude, include.Name, err)
		}
	}
	selected, err := s.filter(files.NewReader(builder), root, limits)
	if err != nil {
		return nil, err
	}
	return selected.PartOf(whole), nil
}

func (s CheckoutOptions) filter(reader *files.Reader, root plumbing.Hash, limits Limits) (*files.FS, error) {
	if err := reader.CheckSize(root, limits.Files); err != nil {
		return nil, err
	}
	if s.Whole {
		return reader.WholeFS(root), nil
	}
	return reader.FS(root, s.Ignore)
}

// inside turns a path as people write it into one that cannot leave the tree.
func inside(name string) string { return path.Join(".", path.Clean("/"+name)) }

func keepOnly(builder *files.TreeBuilder, root plumbing.Hash, folders []string) (plumbing.Hash, error) {
	kept := builder.AddFolder(nil)
	for _, folder := range folders {
		entry, err := builder.Find(root, inside(folder))
		if err == nil {
			kept, err = builder.Put(kept, inside(folder), entry)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return kept, fmt.Errorf("sparseCheckout: the commit has no folder %q", folder)
		} else if err != nil {
			return kept, err
		}
	}
	return kept, nil
}

func (i Include) into(builder *files.TreeBuilder, root plumbing.Hash) (plumbing.Hash, error) {
	entry, err := builder.Copy(i.Files, inside(i.From))
	if errors.Is(err, fs.ErrNotExist) {
		return root, fmt.Errorf("it has no %q", i.From)
	} else if err != nil {
		return root, err
	}
	// To replace a folder would prune whatever it declares.
	if existing, err := builder.Find(root, inside(i.To)); err == nil && existing.Mode == filemode.Dir {
		return root, fmt.Errorf("the folder %q exists already", i.To)
	}
	return builder.Put(root, inside(i.To), entry)
}
