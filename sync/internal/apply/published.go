package apply

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

var (
	// reportedGroups have the kinds that Lockstep reconciles, besides some of source-controller's.
	reportedGroups = []string{
		"kustomize.toolkit.fluxcd.io", "notification.toolkit.fluxcd.io", "source.extensions.fluxcd.io", "lockstep.gitops",
		"hazelcast.com", "app.lightbend.com", "clusterresources.instaclustr.com", "kafkamanagement.instaclustr.com",
	}
	reportedSources = []string{"GitRepository", "OCIRepository", "Bucket", "ExternalArtifact"}

	identityFields = []string{"metadata.name", "metadata.namespace"}
	// publishedSpec has the other fields that Lockstep shows, by kind. The rest of a source or a
	// Provider, and the spec of an app or an embedded kind, is kept out of messages.
	publishedSpec = map[string][]string{
		"GitRepository": {"spec.ref"}, "OCIRepository": {"spec.ref"}, "Provider": {"spec.commitStatusExpr"},
		"Alert": {"spec"}, "Receiver": {"spec"}, "Report": {"spec"}, "Preview": {"spec"}, "Gate": {"spec"},
		"ArtifactGenerator": {"spec.sources", "spec.pathPattern", "spec.artifacts"},
	}
)

// alertAnnotations begins the annotations that go into an object's alerts.
const alertAnnotations = "event.toolkit.fluxcd.io/"

// PublishedRemedy says what to do about a secret value in a field that Lockstep publishes.
const PublishedRemedy = "take it from a ConfigMap or, if it is no secret, annotate the object " + v1alpha1.PublicNamesAnnotation + `: "true"`

// publishedSecrets returns the fields of an object that have a secret value, and that Lockstep
// shows as it works: in the log, on the forge or in alerts.
func publishedSecrets(obj kustomize.Object) (fields []string) {
	kind := obj.GroupVersionKind()
	isReported := slices.Contains(reportedGroups, kind.Group) || kind.Group == "source.toolkit.fluxcd.io" && slices.Contains(reportedSources, kind.Kind)
	if len(obj.SecretFields) == 0 || !isReported || mark.HasPublicNames(obj) {
		return nil
	}
	shown := slices.Concat(identityFields, publishedSpec[kind.Kind])
	for key := range obj.GetAnnotations() {
		if strings.HasPrefix(key, alertAnnotations) {
			shown = append(shown, "metadata.annotations."+key)
		}
	}
	for path := range kustomize.Walk(obj.Object) {
		if isWithin(path, shown) && isWithin(path, obj.SecretFields) && !isWithin(path, fields) {
			fields = append(fields, path)
		}
	}
	return fields
}

func isWithin(path string, fields []string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return kustomize.Covers(field, path) })
}

// describePublished names the published fields, but no key that a secret value may have made.
func (d desired) describePublished() string {
	names := make([]string, len(d.published))
	for i, field := range d.published {
		if names[i] = field; !slices.Contains(identityFields, field) {
			names[i] = redact.Key(field, d.rendered)
		}
	}
	return kube.Enumerate(slices.Compact(names))
}

// CheckPublished refuses the objects of a set that would have Lockstep publish a secret value, each
// as an [*ObjectError]. A value that is live there already has been published by whoever applied
// it, so its object passes with a warning.
func (a Applier) CheckPublished(ctx context.Context, set *Set, inventory cluster.Inventory) (warnings []string, _ error) {
	var problems []error
	for _, d := range set.publishing {
		fields := d.describePublished()
		switch isLive, err := a.isPublishedAlready(ctx, d, inventory); {
		case err != nil:
			problems = append(problems, &ObjectError{d.ref, d.describe(a.describeError(d.ref, err))})
		case isLive:
			warnings = append(warnings, d.describe(fields))
		default:
			problems = append(problems, &ObjectError{d.ref, d.describe("a secret value in " + fields + " would show in logs and statuses; " + PublishedRemedy)})
		}
	}
	return warnings, joinProblems(problems)
}

func (a Applier) isPublishedAlready(ctx context.Context, d desired, inventory cluster.Inventory) (bool, error) {
	inSpec := slices.DeleteFunc(slices.Clone(d.published), func(field string) bool { return slices.Contains(identityFields, field) })
	if a.Ledger.has(d) || len(inSpec) == 0 && inventory.Has(d.ref) {
		return true, nil
	}
	live, err := a.Client.Get(a.unlogged(ctx, d.ref, a.Owner), d.ref)
	if isGone(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	was, is := maps.Collect(kustomize.Walk(live.Object)), maps.Collect(kustomize.Walk(d.rendered.Object))
	// The live object may have defaults besides.
	return !slices.ContainsFunc(inSpec, func(field string) bool { return !equality.Semantic.DeepDerivative(is[field], was[field]) }), nil
}
