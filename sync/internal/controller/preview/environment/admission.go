package environment

import (
	"context"
	_ "embed" // For the policy.
	"errors"
	"fmt"
	"net/url"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"
)

const (
	// policyName is that of the admission policy and its binding, which all environments share.
	policyName = "lockstep-environments"
	// probeAnnotation has the policy refuse an object if its value is the namespace's allowances.
	probeAnnotation = "lockstep.gitops/probe"
)

//go:embed admission.yaml
var policyYAML []byte

// claimingKinds can claim a host, an address, a port or a source of charts.
var claimingKinds = []schema.GroupKind{
	{Kind: "Service"},
	{Group: "networking.k8s.io", Kind: "Ingress"},
	{Group: "gateway.networking.k8s.io", Kind: "HTTPRoute"},
	{Group: "gateway.networking.k8s.io", Kind: "GRPCRoute"},
	{Group: "gateway.networking.k8s.io", Kind: "TLSRoute"},
	releaseKind.GroupKind(),
	{Group: sourcev1.GroupVersion.Group, Kind: sourcev1.HelmRepositoryKind},
	{Group: sourcev1.GroupVersion.Group, Kind: sourcev1.OCIRepositoryKind},
}

// allowances are what the environment may claim, in the words that the policy reads.
func (d Desired) allowances() string {
	network := d.Preview.Spec.Environment.Network
	var words []string
	if host := d.ownHost(); host != "" {
		words = append(words, "host="+host)
	}
	for _, host := range network.Hosts {
		words = append(words, "host="+strings.ToLower(d.expand(host)))
	}
	for _, feature := range network.Services {
		words = append(words, "service="+string(feature))
	}
	for _, key := range network.Annotations {
		words = append(words, "annotation="+key)
	}
	return strings.Join(append(words, d.Charts.allowances()...), " ")
}

// ownHost is the host of the URL, or "" if another pull request would have the same.
func (d Desired) ownHost() string {
	other := d
	other.Number, other.Commit = d.Number+1, "other"
	if host := hostOf(d.URL()); host != hostOf(other.URL()) {
		return host
	}
	return ""
}

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.ToLower(parsed.Hostname())
}

// ensurePolicy makes the admission policy and its binding, or brings them up to date.
func ensurePolicy(ctx context.Context, c client.Client) error {
	var wanted admissionv1.ValidatingAdmissionPolicy
	if err := yaml.UnmarshalStrict(policyYAML, &wanted); err != nil {
		return err
	}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: metav1.ObjectMeta{Name: policyName}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: policyName}}
	isRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	for _, p := range []part{
		{policy, func() { policy.Spec = *wanted.Spec.DeepCopy() }},
		{binding, func() {
			binding.Spec = admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: policyName, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}}
		}},
	} {
		err := retry.OnError(retry.DefaultRetry, isRace, func() error {
			_, err := controllerutil.CreateOrUpdate(ctx, c, p.obj, func() error { p.mutate(); return nil })
			return err
		})
		if err != nil {
			return fmt.Errorf("making ValidatingAdmissionPolicy %s, which needs Kubernetes 1.30: %w", policyName, err)
		}
	}
	return nil
}

// isRefusal reports whether an error is the policy's. The API server names it in the text alone.
func isRefusal(err error) bool {
	return apierrors.IsInvalid(err) && strings.Contains(err.Error(), "ValidatingAdmissionPolicy '"+policyName+"'")
}

// probe returns ErrPending until the API server's caches have the policy and the allowances.
func (d Desired) probe(ctx context.Context, c client.Client) error {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.name(), GenerateName: "probe-", Annotations: map[string]string{probeAnnotation: d.allowances()}},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone},
	}
	// Another refusal proves nothing, and may have come before the policy's.
	if err := c.Create(ctx, service, client.DryRunAll); !isRefusal(err) {
		return errors.Join(fmt.Errorf("ValidatingAdmissionPolicy %s %w", policyName, ErrPending), err)
	}
	return nil
}

// revokeClaims deletes the objects that the policy would not admit now. It judges only
// changes, so each object gets one in a dry run.
func (d Desired) revokeClaims(ctx context.Context, c client.Client) error {
	change := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"annotations": {"lockstep.gitops/dry-run": "true"}}}`))
	for _, kind := range claimingKinds {
		mapping, err := c.RESTMapper().RESTMapping(kind)
		if meta.IsNoMatchError(err) {
			continue
		} else if err != nil {
			return err
		}
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(mapping.GroupVersionKind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := c.List(ctx, &list, client.InNamespace(d.name())); err != nil {
			return err
		}
		for _, obj := range list.Items {
			obj.SetGroupVersionKind(mapping.GroupVersionKind)
			err := c.Patch(ctx, obj.DeepCopy(), change, client.DryRunAll)
			if isRefusal(err) {
				log.FromContext(ctx).Info("Deleting what an environment may no longer claim", "kind", kind.Kind, "object", client.ObjectKeyFromObject(&obj))
				err = c.Delete(ctx, &obj)
			}
			if client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}
