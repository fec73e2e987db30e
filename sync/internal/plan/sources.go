package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"oras.land/oras-go/v2/errdef"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/chart"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/oci"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

var (
	// selectionFields choose among what a server has, and contentFields also choose the server.
	selectionFields = []string{"ref", "layerSelector", "ignore"}
	contentFields   = append([]string{"url", "type"}, selectionFields...)
)

func (w *walk) collectSources(result *kustomize.Result) {
	for _, obj := range cmp.Or(result, &kustomize.Result{}).Objects {
		if obj.GroupVersionKind().Group == sourcev1.GroupVersion.Group {
			w.sources[snapshot.Source{Kind: obj.GetKind(), NamespacedName: client.ObjectKeyFromObject(obj)}] = obj
		}
	}
}

// specOf is nil for the zero object.
func specOf(obj kustomize.Object) map[string]any {
	if obj.Unstructured == nil {
		return nil
	}
	spec, _ := obj.Object["spec"].(map[string]any)
	return spec
}

func pick(spec map[string]any, fields ...string) map[string]any {
	picked := map[string]any{}
	for _, field := range fields {
		if value, isSet := spec[field]; isSet {
			picked[field] = value
		}
	}
	return picked
}

func urlOf(spec map[string]any) string {
	url, _ := spec["url"].(string)
	return url
}

// A permit says how a plan may download from a source, unless it has an error.
type permit struct {
	source snapshot.Source
	spec   map[string]any
	// secrecy, if set, is said in place of an error, which may quote a secret URL, or a server that
	// only the cluster can reach.
	secrecy string
	err     error
}

// sourceSpecs are one source's in the tree, in the base and in the cluster. Each may be nil.
type sourceSpecs struct {
	inGit, atBase, live map[string]any
	// isOwn is set if a live app of the plan's source applies or uses the live one.
	isOwn bool
}

// permit lends the credentials of a live source only for its live URL, with its live proxy and
// certificates. So a change can choose what is fetched from there, and sends nothing anywhere else.
func (s sourceSpecs) permit() permit {
	wanted, url := s.inGit, urlOf(s.inGit)
	if wanted == nil || isStandIn(url) && url == urlOf(s.atBase) && s.live != nil {
		url = urlOf(s.live)
	}
	if wanted == nil {
		wanted = s.live
	}
	p := permit{spec: pick(wanted, append(contentFields, "insecure")...)}
	p.spec["url"] = url
	isLive, isInGit := url == urlOf(s.live), url == urlOf(s.inGit)
	switch {
	case isStandIn(fmt.Sprint(p.spec)), !isInGit && !s.isOwn && strings.ContainsAny(url, "@?"):
		p.err = unknownError("its chart's address has a value that is withheld")
	case !isLive || !s.isOwn:
		p.secrecy = "a plan has no credentials for an address that the repository's apps do not use yet"
	default:
		p.spec = maps.Clone(s.live)
		maps.DeleteFunc(p.spec, func(field string, _ any) bool { return slices.Contains(selectionFields, field) })
		if maps.Copy(p.spec, pick(wanted, selectionFields...)); !isInGit {
			p.secrecy = "the cause is withheld, as its address is not in Git"
		}
	}
	return p
}

func (w *walk) permit(ctx context.Context, source snapshot.Source) permit {
	specs := sourceSpecs{inGit: specOf(w.sources[source]), atBase: specOf(cmp.Or(w.base, w.tree).sources[source])}
	if specs.inGit == nil && specs.atBase != nil {
		return permit{err: unknownError("its chart comes from " + source.String() + ", which the change takes out of these files")}
	}
	var absent error = unknownError("its chart comes from " + source.String() + ", which is not in these files")
	if !w.isOffline() {
		live := &unstructured.Unstructured{}
		live.SetGroupVersionKind(sourcev1.GroupVersion.WithKind(source.Kind))
		if err := w.API.Get(ctx, source.NamespacedName, live); err == nil {
			specs.live, specs.isOwn = specOf(kustomize.Object{Unstructured: live}), w.isOwnSource(source)
		} else if apierrors.IsNotFound(err) {
			absent = fmt.Errorf("there is no %s", source)
		}
	}
	if specs.inGit == nil && specs.live == nil {
		return permit{err: absent}
	}
	p := specs.permit()
	p.source = source
	return p
}

func (j *job) isOwnSource(source snapshot.Source) bool {
	ref := cluster.Ref{GVK: sourcev1.GroupVersion.WithKind(source.Kind), Namespace: source.Namespace, Name: source.Name}
	for _, live := range j.own {
		if !live.Remote && live.Lists(ref) || live.Chart == source {
			return true
		}
		if !live.IsRelease() {
			continue
		}
		if template := j.Releases.SpecOf(live).Chart; template != nil && template.Namespace == source.Namespace &&
			template.Spec.SourceRef.Kind == source.Kind && template.Spec.SourceRef.Name == source.Name {
			return true
		}
	}
	return false
}

// repositoryAt is for a chart's dependency, which has the settings of the namespace's
// HelmRepository with its URL, if there is one.
func (w *walk) repositoryAt(ctx context.Context, namespace, url string) permit {
	for _, source := range slices.SortedFunc(maps.Keys(w.sources), func(a, b snapshot.Source) int { return cmp.Compare(a.Name, b.Name) }) {
		if source.Kind == sourcev1.HelmRepositoryKind && source.Namespace == namespace && strings.TrimRight(urlOf(specOf(w.sources[source])), "/") == strings.TrimRight(url, "/") {
			return w.permit(ctx, source)
		}
	}
	spec := map[string]any{"url": url}
	if strings.HasPrefix(url, oci.Scheme) {
		spec["type"] = sourcev1.HelmRepositoryTypeOCI
	}
	p := sourceSpecs{inGit: spec}.permit()
	p.source = snapshot.Source{Kind: sourcev1.HelmRepositoryKind, NamespacedName: types.NamespacedName{Namespace: namespace}}
	return p
}

// open fills a source's object from a permit.
func (j *job) open(p permit, into client.Object) error {
	if p.err != nil {
		return p.err
	} else if j.Downloads == nil {
		return unknownError("its chart is not downloaded here")
	} else if err := runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"spec": p.spec}, into); err != nil {
		return fmt.Errorf("%s: %w", p.source, err)
	}
	into.SetNamespace(p.source.Namespace)
	into.SetName(p.source.Name)
	return nil
}

func (j *job) download(ctx context.Context, p permit, name, version string) (*artifact.Archive, string, error) {
	var repository sourcev1.HelmRepository
	if err := j.open(p, &repository); err != nil {
		return nil, "", err
	}
	found, selected, err := j.Downloads.Chart(ctx, &repository, name, version)
	return found, selected, j.downloadError(p, err, fmt.Sprintf("the repository has no chart %s in the version %s", name, version))
}

func (w *walk) pull(ctx context.Context, source snapshot.Source) (snapshot.Snapshot, error) {
	var repository sourcev1.OCIRepository
	p := w.permit(ctx, source)
	if err := w.open(p, &repository); err != nil {
		return snapshot.Snapshot{}, err
	}
	pulled, err := w.Downloads.Artifact(ctx, &repository)
	return pulled, w.downloadError(p, err, source.String()+" selects nothing that its registry has")
}

// downloadError blames the change only if a server has said that it lacks what is asked for.
func (j *job) downloadError(p permit, err error, absence string) error {
	// A registry may hide from a stranger what it has.
	isStranger := p.secrecy != "" && !j.isOffline()
	switch {
	case err == nil:
		return nil
	case errors.Is(err, chart.ErrNotListed), errors.Is(err, oci.ErrNoMatch), errors.Is(err, errdef.ErrNotFound) && !isStranger:
		return errors.New(absence)
	}
	if j.lacksDownloads = true; isStranger {
		return unknownError("its chart cannot be downloaded; " + p.secrecy)
	}
	return unknownError("its chart cannot be downloaded: " + err.Error())
}
