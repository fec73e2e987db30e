package pipeline

import (
	"errors"

	"sigs.k8s.io/kustomize/api/ifc"
	"sigs.k8s.io/kustomize/api/kv"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
)

var errNoSingleTarget = errors.New("an entry does not match exactly one object")

// Loader returns the content of a file that a kustomization names.
type Loader func(entry string) ([]byte, error)

// fileLoader makes a Loader one of kustomize's, which can neither enter a folder nor fetch a URL.
type fileLoader struct{ load Loader }

func (l fileLoader) Load(entry string) ([]byte, error) { return l.load(entry) }
func (fileLoader) New(string) (ifc.Loader, error)      { return nil, errors.ErrUnsupported }
func (fileLoader) Root() string                        { return "" }
func (fileLoader) Repo() string                        { return "" }
func (fileLoader) Cleanup() error                      { return nil }

// Generate runs the generators of k, which is the content of a file.
func (s *Set) Generate(file string, k *types.Kustomization, load Loader) error {
	pairs := kv.NewLoader(fileLoader{load}, dependencies.GetFieldValidator())
	absorb := func(generated *resource.Resource, err error) error {
		if err != nil {
			return err
		}
		return s.absorb(file, generated)
	}
	for _, args := range k.ConfigMapGenerator {
		args.Options = types.MergeGlobalOptionsIntoLocal(args.Options, k.GeneratorOptions)
		if err := absorb(factory.MakeConfigMap(pairs, &args)); err != nil {
			return err
		}
	}
	for _, args := range k.SecretGenerator {
		args.Options = types.MergeGlobalOptionsIntoLocal(args.Options, k.GeneratorOptions)
		if err := absorb(factory.MakeSecret(pairs, &args)); err != nil {
			return err
		}
	}
	return s.endStep()
}

// absorb adds a generated object, or has it replace or merge with the one that it names.
func (s *Set) absorb(file string, generated *resource.Resource) error {
	named, err := s.matching(sameAs(generated.CurId()))
	switch {
	case err != nil:
		return err
	case len(named) > 1:
		return errNoSingleTarget
	case len(named) == 0:
		// Kustomize refuses to merge with nothing.
		if err := resmap.New().AbsorbAll(mapFactory.FromResource(generated)); err != nil {
			return err
		}
		return s.add(file, generated)
	}
	o := named[0]
	return s.edit(o, measure(generated.YNode()).weight, func() error {
		alone := mapFactory.FromResource(o.Resource)
		err := alone.AbsorbAll(mapFactory.FromResource(generated))
		o.Resource = alone.GetByIndex(0)
		return err
	})
}
