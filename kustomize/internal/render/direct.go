package render

import (
	"cmp"
	"errors"
	"path"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/pipeline"
)

// A direct build hands the objects to kustomize's transformers itself, through package
// pipeline, and shares its bases with other builds. It makes the checks of the walk, in the
// walk's order, so it reads the same files.
//
// Any field that the pipeline lacks, and any error, leaves the whole build to kustomize.

var errNotDirect = errors.New("the build is left to kustomize")

// directBuild is one try at a direct build.
type directBuild struct {
	*build

	trace  *trace
	bases  *baseCache
	budget *pipeline.Budget
	// entered lists the folders of the bases and components so far.
	entered []string
}

// direct fails if the build cannot be direct.
func (b *build) direct(root *kustomization, bases *baseCache) ([]Manifest, error) {
	d := &directBuild{build: b, trace: &trace{Repository: b.repository}, bases: bases, budget: b.newBudget()}
	b.repository, b.isDirect = d.trace, true

	objects := pipeline.NewSet(d.budget)
	if err := d.apply(root, objects); err != nil {
		return nil, err
	}
	outputs, err := objects.Finish()
	if err != nil {
		return nil, err
	}
	manifests, ok := inOrder(outputs)
	if !ok || d.trace.hasMixedUse() {
		return nil, errNotDirect
	}
	return manifests, nil
}

// apply adds what k declares to objects, and then edits them all.
func (d *directBuild) apply(k *kustomization, objects *pipeline.Set) error {
	if !hasOnlyKnownFields(k.Kustomization) || k.checkCommas() != nil {
		return errNotDirect
	}
	d.open = append(d.open, k.dir)
	defer func() { d.open = d.open[:len(d.open)-1] }()

	for _, entry := range k.Resources {
		if err := d.addResource(k, entry, objects); err != nil {
			return err
		}
	}
	// What was decrypted for another folder must not get into this one, which may be shared.
	d.files = newFilesystem(d.repository)
	if _, err := d.checkGenerators(k); err != nil {
		return err
	}
	edits, err := asPluginsSeeIt(k.Kustomization)
	if err != nil {
		return err
	}
	load := func(entry string) ([]byte, error) { return d.files.ReadFile(path.Join(mounted(k.dir), entry)) }
	if err := objects.Generate(k.file.Name, edits, load); err != nil {
		return err
	}
	for _, entry := range k.Components {
		if err := d.applyComponent(k, entry, objects); err != nil {
			return err
		}
	}
	patches, err := d.readPatches(k.referrer, edits)
	if err = cmp.Or(err, d.jsonErr); err != nil {
		return err
	}
	return objects.Transform(edits, patches)
}

// hasOnlyKnownFields is true if k has only fields that the pipeline knows, and nothing remote.
func hasOnlyKnownFields(k types.Kustomization) bool {
	if multiplies(&k) || slices.ContainsFunc(slices.Concat(k.Resources, k.Components), isRemote) {
		return false
	}
	known := []string{
		"TypeMeta", "MetaData", "Resources", "Components", "ConfigMapGenerator", "SecretGenerator", "GeneratorOptions",
		"Patches", "PatchesStrategicMerge", "PatchesJson6902", "Namespace", "NamePrefix", "NameSuffix",
		"Labels", "CommonLabels", "CommonAnnotations", "Replicas", "Images",
	}
	for field, value := range reflect.ValueOf(k).Fields() {
		if !value.IsZero() && !slices.Contains(known, field.Name) {
			return false
		}
	}
	return true
}

// asPluginsSeeIt takes k's edits through YAML, as kustomize does to configure its
// plugins. Some unusual strings do not survive that.
func asPluginsSeeIt(k types.Kustomization) (*types.Kustomization, error) {
	k.TypeMeta, k.MetaData, k.Resources, k.Components = types.TypeMeta{}, nil, nil, nil
	rewriteCommonLabels(&k)
	text, err := yaml.Marshal(k)
	if err != nil {
		return nil, err
	}
	var seen types.Kustomization
	return &seen, yaml.Unmarshal(text, &seen)
}

func (d *directBuild) addResource(k *kustomization, entry string, objects *pipeline.Set) error {
	found, err := d.locate(k.referrer, entry, entry)
	if err != nil {
		return err
	}
	if found.Type == inputs.Folder {
		return d.addBase(k, entry, objects)
	}
	file, nodes, err := d.readResources(k, entry)
	if err = cmp.Or(err, d.jsonErr); err != nil {
		return err
	}
	if nodes, err = asKustomizeReads(file, nodes); err != nil {
		return err
	}
	return objects.Add(file.Name, nodes)
}

func (d *directBuild) applyComponent(k *kustomization, entry string, objects *pipeline.Set) error {
	dir, err := d.enter(k, entry)
	if err != nil {
		return err
	}
	component, err := d.loadAs(k.referrer, entry, dir, types.ComponentKind)
	if err != nil {
		return err
	}
	return d.apply(component, objects)
}

// addBase takes a base from the cache, or else builds it and offers it to the cache.
func (d *directBuild) addBase(k *kustomization, entry string, objects *pipeline.Set) error {
	dir, err := d.enter(k, entry)
	if err != nil {
		return err
	}
	key := baseKey{dir, d.Limits}
	for _, known := range d.bases.versions(key) {
		if d.trace.repeats(known.questions) {
			d.bases.put(known)
			return d.include(known, objects)
		}
	}

	spent, asked, entered := d.cost, len(d.trace.questions), len(d.entered)
	built := &builtBase{key: key, objects: pipeline.NewSet(d.budget)}
	base, err := d.loadAs(k.referrer, entry, dir, types.KustomizationKind)
	if err != nil {
		return err
	}
	if err := d.apply(base, built.objects); err != nil {
		return err
	}
	built.cost, built.questions, built.folders = d.cost.minus(spent), slices.Clone(d.trace.questions[asked:]), slices.Clone(d.entered[entered:])
	if !d.bases.admits(built) {
		return objects.Take(built.objects)
	}
	if err := objects.Include(built.objects); err != nil {
		return err
	}
	built.objects.Freeze()
	d.bases.put(built)
	return nil
}

// include holds a cached base to the rules that it would meet if it were built here.
func (d *directBuild) include(base *builtBase, objects *pipeline.Set) error {
	if slices.ContainsFunc(base.folders, d.isAboveOpen) {
		return errNotDirect
	}
	d.entered = append(d.entered, base.folders...)
	if err := d.addCost(base.cost); err != nil {
		return err
	}
	return objects.Include(base.objects)
}

// enter returns the folder of a base or component, unless kustomize may refuse to go there.
func (d *directBuild) enter(k *kustomization, entry string) (string, error) {
	dir, err := d.locateFolder(k.referrer, entry)
	if err != nil || d.isAboveOpen(dir) || hasDotsInAName(entry) {
		return "", errNotDirect
	}
	d.entered = append(d.entered, dir)
	return dir, nil
}

// isAboveOpen finds what kustomize takes for a cycle: an open folder, or any above one.
func (b *build) isAboveOpen(dir string) bool {
	return slices.ContainsFunc(b.open, func(open string) bool { return strings.HasPrefix(mounted(open)+"/", mounted(dir)+"/") })
}

// hasDotsInAName finds what kustomize takes for two entries that have run together.
func hasDotsInAName(entry string) bool {
	return slices.ContainsFunc(strings.Split(entry, "/"), func(name string) bool { return name != ".." && strings.Contains(name, "..") })
}
