package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	offers "github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

const (
	generateTimeout = 5 * time.Minute
	// madeAtKey has, in an artifact's metadata, a commit that its files can be made from again.
	madeAtKey = "lockstep.gitops/made-at"
)

var errLost = errors.New("its generator is disabled, and the files that it had cannot be made again")

func generatedFolder(owner types.NamespacedName, name string) string {
	return path.Join("externalartifact", owner.Namespace, name, owner.Name)
}

// generate copies only for the artifacts whose steps or files have changed.
func (r *generatorReconciler) generate(ctx context.Context, g generator.Generator, now offers.Moment) offers.Output {
	last, inputs := r.Sources.Outputs.Of(g.Key()), now.InputsOf(ctx, g)
	output := offers.Output{Version: inputs.Version, Since: time.Now(), Artifacts: map[string]offers.Generated{}, Err: inputs.Err}
	if last.Version == inputs.Version {
		if output.Since = last.Since; failureOf(inputs, last) == nil && r.areServed(last) {
			return last
		}
	}
	ctx, cancel := context.WithTimeout(ctx, generateTimeout)
	defer cancel()
	defer kube.ReleaseWorkerIfSlow(ctx)()
	if g.IsDisabled() && output.Err == nil {
		output.Artifacts = r.frozen(ctx, g, last)
		return output
	}
	var artifacts []generator.Artifact
	if output.Err == nil {
		artifacts, output.Err = g.Expand(inputs.Input)
	}
	copier, catalog := generator.NewCopier(r.ArtifactLimits), r.Apps.Catalog(ctx)
	for _, a := range artifacts {
		earlier := last.Artifacts[a.Source.Name]
		made := r.pack(g, a.Source, copier.Make(ctx, a, inputs.Input, earlier.Result), earlier)
		if made.Labels = a.Labels; made.Err == nil {
			nameRevisions(&made.Stored, a, inputs)
			if followed := catalog.LineageOf(a.Source).Followed; offers.HasHistory(followed) {
				made.Stored.Metadata[madeAtKey] = now.Offer(ctx, followed).Revision
			}
		}
		output.Artifacts[a.Source.Name] = made
	}
	return output
}

func (r *generatorReconciler) areServed(output offers.Output) bool {
	for _, made := range output.Artifacts {
		if r.Storage != nil && !r.Storage.Has(&made.Stored) {
			return false
		}
	}
	return true
}

// pack gives an artifact the digest of its tarball, which is the same as source-watcher's. A chart's
// version has that digest in it, so a take-over upgrades no release.
func (r *generatorReconciler) pack(g generator.Generator, name snapshot.Source, result *generator.Result, earlier offers.Generated) offers.Generated {
	switch {
	case result.Err != nil:
		return offers.Generated{Result: result}
	case earlier.Stored.Digest != "" && earlier.Files.Digest() == result.Files.Digest() && (r.Storage == nil || r.Storage.Has(&earlier.Stored)):
		return offers.Generated{Result: result, Stored: earlier.Stored}
	}
	var stored meta.Artifact
	archive, err := artifact.Pack(result.Files, r.ArtifactLimits)
	if err == nil {
		stored.Digest, stored.Size = archive.Digest.String(), new(int64(len(archive.Packed)))
		if stored.Path = path.Join(generatedFolder(g.Key(), name.Name), archive.Digest.Encoded()+artifact.Suffix); r.Storage != nil {
			err = r.Storage.PutArchive(&stored, archive)
		}
	}
	if err != nil {
		return offers.Generated{Result: generator.Failure(name, fmt.Errorf("%w: %w", errPacking, err))}
	}
	return offers.Generated{Result: result, Stored: stored}
}

func nameRevisions(stored *meta.Artifact, a generator.Artifact, inputs offers.GeneratorInputs) {
	stored.Revision, stored.Metadata = cmp.Or(inputs.Offers[a.Revision].Revision, "latest@"+stored.Digest), map[string]string{}
	if origin, isNamed := inputs.Offers[a.OriginRevision]; isNamed {
		stored.Metadata[snapshot.OriginRevisionKey] = cmp.Or(origin.OriginRevision, origin.Revision)
	}
}

// frozen returns the artifacts of a disabled generator as their objects describe them.
func (r *generatorReconciler) frozen(ctx context.Context, g generator.Generator, last offers.Output) map[string]offers.Generated {
	artifacts := map[string]offers.Generated{}
	var objects sourcev1.ExternalArtifactList
	_ = r.client.List(ctx, &objects, client.InNamespace(g.Namespace), client.UnsafeDisableDeepCopy) // It is the cache that is read.
	for i := range objects.Items {
		obj := &objects.Items[i]
		if generator.OwnerOf(obj) != g.Name || obj.Status.Artifact == nil {
			continue
		}
		name, stored := g.ArtifactNamed(obj.Name), obj.Status.Artifact
		made := last.Artifacts[obj.Name]
		if made.Stored.Digest == "" {
			made = r.pack(g, name, r.remake(ctx, name, stored), offers.Generated{})
			if made.Stored.Revision, made.Stored.Metadata = stored.Revision, maps.Clone(stored.Metadata); made.Stored.Digest != stored.Digest {
				made = offers.Generated{Result: generator.Failure(name, errLost)}
			}
		}
		artifacts[obj.Name] = made
	}
	return artifacts
}

// remake is for the files of a disabled generator that a restart has lost.
func (r *generatorReconciler) remake(ctx context.Context, name snapshot.Source, stored *meta.Artifact) *generator.Result {
	catalog := r.Apps.Catalog(ctx)
	followed, commit := catalog.LineageOf(name).Followed, cmp.Or(stored.Metadata[madeAtKey], stored.Metadata[snapshot.OriginRevisionKey], stored.Revision)
	maker := generator.Maker{Catalog: catalog, Copier: generator.NewCopier(r.ArtifactLimits), Files: func(src snapshot.Source) (fs.FS, error) {
		if src == followed && offers.HasHistory(src) && offers.IsCommit(commit) {
			return r.Sources.FilesAt(ctx, src, commit)
		}
		input := r.Sources.Offer(ctx, src).AsInput(src)
		return input.Files, input.Err
	}}
	return maker.Make(ctx, name)
}
