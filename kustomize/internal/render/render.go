// Package render runs kustomize over a repository.
//
// It first walks the kustomization files itself. That walk refuses whatever
// would make kustomize leave the repository, finds most faults while their file
// and line are known, and prepares the edited files that kustomize then reads.
//
// Most builds take one of two shortcuts to the same result: see plain.go and direct.go.
package render

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/limit"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/pipeline"
)

// ErrNeedsOwnProcess means that a build could disturb others, or end the
// process, and must be run by InOwnProcess in a process of its own.
var ErrNeedsOwnProcess = errors.New("the build needs a process of its own")

// Repository is where a build reads. The first three methods are those of
// inputs.Recorder.
type Repository interface {
	Stat(name string) (inputs.Entry, error)
	ReadFile(name string) ([]byte, error)
	Discover(dir string) ([]string, error)
	// Decrypt is ReadFile for a file that may be encrypted.
	Decrypt(name string) ([]byte, error)
}

// Request says what to build.
type Request struct {
	// Dir is the repository path of a folder that exists.
	Dir       string
	Overrides Overrides
	Limits    limit.Set
}

// Manifest is one built object.
type Manifest struct {
	JSON []byte
	// File is the repository path of the file that declares it.
	File string
}

// loadSchema fills kustomize's global schema. Left to the first build that
// needs it, it would be written while other builds read it without a lock.
var loadSchema = sync.OnceValue(openapi.Schema)

// InSharedProcess builds in a process where other builds may be running.
func InSharedProcess(repository Repository, request Request, cache *FileCache) ([]Manifest, error) {
	loadSchema()
	return quickest(repository, request, false, cache)
}

// InOwnProcess builds in a process that does nothing else.
func InOwnProcess(repository Repository, request Request) ([]Manifest, error) {
	// Within one build, a name is as good as the content.
	byName := func(name string) ([sha256.Size]byte, error) { return sha256.Sum256([]byte(name)), nil }
	return quickest(repository, request, true, &FileCache{Sum: byName})
}

// quickest leaves to kustomize what no shortcut builds. All give the same objects.
func quickest(repository Repository, request Request, ownProcess bool, cache *FileCache) ([]Manifest, error) {
	manifests, err := newBuild(repository, request, ownProcess).shortcut(cache)
	switch {
	case err == nil:
		return manifests, nil
	case errors.Is(err, ErrNeedsOwnProcess), errors.Is(err, pipeline.ErrOverBudget):
		return nil, ErrNeedsOwnProcess
	default:
		return newBuild(repository, request, ownProcess).run()
	}
}

// shortcut tries a plain build, and then a direct one. Its errors are not for users.
func (b *build) shortcut(cache *FileCache) (_ []Manifest, err error) {
	defer Recover(b.Dir, &err)
	root, err := b.loadRoot()
	if err != nil {
		return nil, err
	}
	rootCost := b.cost
	if manifests, ok := b.plain(root, cache); ok {
		return manifests, nil
	}
	b.cost = rootCost
	return b.direct(root, sharedBases)
}

// Recover turns a panic into the error of the build of dir. It must be deferred.
func Recover(dir string, err *error) {
	switch cause := recover().(type) {
	case nil:
	case runtime.Error:
		*err = fmt.Errorf("%s: the build panicked: %w", dir, cause)
	default:
		*err = fmt.Errorf("%s: the build panicked: %s", dir, withoutContent(fmt.Sprint(cause)))
	}
}

// build is the state of one build.
type build struct {
	Request
	repository Repository
	ownProcess bool
	// isDirect is set for a direct build, which may be larger before it needs its own process.
	isDirect bool
	// files is the repository as kustomize sees it.
	files *filesystem
	// folders holds each kustomization that the walk has met, by its folder.
	folders map[string]*kustomization
	// open lists the folders being walked, outermost first.
	open []string
	// jsonErr is the first YAML that JSON cannot hold. A patch may yet remove it,
	// so it is reported only if kustomize trips over such a thing.
	jsonErr error
	// commaErr is about the first name with a comma, over which kustomize may panic. Like
	// jsonErr, it is reported only if that happens.
	commaErr error
	secrets  secrets
	cost     cost
}

func newBuild(repository Repository, request Request, alone bool) *build {
	return &build{
		Request:    request,
		repository: repository,
		ownProcess: alone,
		files:      newFilesystem(repository),
		folders:    map[string]*kustomization{},
	}
}

func (b *build) run() (manifests []Manifest, err error) {
	defer func() {
		if err != nil && b.commaErr != nil && strings.Contains(err.Error(), "number of previous names") {
			err = b.commaErr
		}
	}()
	defer Recover(b.Dir, &err)

	root, err := b.loadRoot()
	if err != nil {
		return nil, err
	}
	declared, err := b.walk(root, nil)
	if err != nil {
		return nil, err
	}
	built, err := b.kustomize(mounted(b.Dir))
	if err != nil {
		return nil, b.explain(err)
	}
	resources := built.Resources()
	files := b.declaringFiles(root, declared, resources)
	for i, resource := range resources {
		asJSON, err := resource.MarshalJSON()
		if err != nil {
			return nil, b.explain(err)
		}
		manifests = append(manifests, Manifest{JSON: asJSON, File: files[i]})
	}
	return manifests, nil
}

// kustomize builds a folder of b.files, which must have been walked.
func (b *build) kustomize(dir string) (resmap.ResMap, error) {
	for _, k := range b.folders {
		if len(k.OpenAPI) > 0 && b.ownProcess {
			openapi.ResetOpenAPI() // An earlier run may have loaded another schema.
		}
	}
	return krusty.MakeKustomizer(&krusty.Options{
		Reorder:          krusty.ReorderOptionUnspecified,
		LoadRestrictions: types.LoadRestrictionsNone,
		PluginConfig:     types.DisabledPluginConfig(),
	}).Run(b.files, dir)
}

// requireOwnProcess stops a build that shares its process.
func (b *build) requireOwnProcess() error {
	if b.ownProcess {
		return nil
	}
	return ErrNeedsOwnProcess
}
