package render

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

// run takes the output of the templates, by their paths.
func (p PostRenderer) run(ctx context.Context, files map[string]string, limits kustomize.Limits) ([]Document, error) {
	var objects, hooks []kustomize.Object
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if strings.HasSuffix(file, path.Base(NotesFile)) {
			continue
		}
		parsed, err := Objects(file, files[file])
		if err != nil {
			return nil, err
		}
		for _, obj := range parsed {
			if IsHook(obj.Unstructured) && (p.SkipsHooks || p.SeparatesHooks) {
				hooks = append(hooks, obj)
			} else {
				objects = append(objects, obj)
			}
		}
	}
	if most := limits.WithDefaults().Objects; len(objects)+len(hooks) > most {
		return nil, plain("the chart has more than %d objects; the limit is set by --max-objects", most)
	}
	objects, err := p.edit(ctx, objects, limits)
	if err == nil && p.SeparatesHooks {
		hooks, err = p.edit(ctx, hooks, limits)
	}
	if err != nil {
		return nil, err
	}
	return documentsOf(append(objects, hooks...))
}

func (p PostRenderer) edit(ctx context.Context, objects []kustomize.Object, limits kustomize.Limits) (_ []kustomize.Object, err error) {
	for i, step := range p.Steps {
		if len(objects) == 0 {
			break
		}
		if objects, err = step.build(ctx, objects, limits); err != nil {
			field := fmt.Sprintf("spec.postRenderers[%d]", i)
			return nil, &Error{Message: field + ": " + err.Error(), Outline: field + " cannot be applied"}
		}
	}
	for _, obj := range objects {
		SetMetadata(obj.Unstructured, "labels", p.Labels)
		SetMetadata(obj.Unstructured, "annotations", p.Annotations)
	}
	return objects, nil
}

// build gives kustomize a file for each template, so that its errors and its objects name those.
func (k Kustomization) build(ctx context.Context, objects []kustomize.Object, limits kustomize.Limits) ([]kustomize.Object, error) {
	documents, err := documentsOf(objects)
	if err != nil {
		return nil, err
	}
	files := fstest.MapFS{}
	for _, document := range documents {
		if files[document.Path] == nil {
			files[document.Path] = &fstest.MapFile{}
		}
		files[document.Path].Data = append(files[document.Path].Data, "---\n"+document.YAML...)
	}
	listing, err := yaml.Marshal(map[string][]string{"resources": slices.Sorted(maps.Keys(files))})
	if err != nil {
		return nil, err
	}
	files["kustomization.yaml"] = &fstest.MapFile{Data: listing}
	built, err := kustomize.Build(ctx, files, ".", kustomize.Options{Patches: app.Patches(k.Patches), Images: app.Images(k.Images), Limits: limits})
	if err != nil {
		return nil, err
	}
	return built.Objects, nil
}
