package detail

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

const parallelReads = 8

// Health is that of one object.
type Health string

// The healths, the gravest first.
const (
	Failed      Health = "Failed"
	Missing     Health = "Missing"
	Progressing Health = "Progressing"
	Unknown     Health = "Unknown"
	Healthy     Health = "Healthy"
)

var (
	byGravity     = []Health{Failed, Missing, Progressing, Unknown, Healthy}
	healths       = map[health.State]Health{health.Failed: Failed, health.Progressing: Progressing, health.Healthy: Healthy}
	workloadKinds = []string{"Deployment", "StatefulSet", "DaemonSet", "Job", "Pod"}
)

// An Object is one of an app's inventory.
type Object struct {
	// Name is Kind/namespace/name.
	Name    string `json:"object"`
	Health  Health `json:"health"`
	Message string `json:"message,omitempty"`
	// Pod says what is wrong with a workload's pods, also before the app's timeout.
	Pod string `json:"pod,omitempty"`
}

// PodReasons has a line for each of an app's workloads whose pods are in trouble.
func (r Reader) PodReasons(ctx context.Context, a *app.App) (reasons []string) {
	workloads := slices.DeleteFunc(a.Objects(), func(ref cluster.Ref) bool { return !slices.Contains(workloadKinds, ref.GVK.Kind) })
	for _, obj := range r.judgeAll(ctx, a, workloads) {
		if obj.Pod != "" {
			reasons = append(reasons, obj.Name+": "+obj.Pod)
		}
	}
	return reasons
}

func (r Reader) objectsOf(ctx context.Context, a *app.App) []Object {
	return r.judgeAll(ctx, a, a.Objects())
}

func (r Reader) judgeAll(ctx context.Context, a *app.App, refs []cluster.Ref) []Object {
	lives, errs := make([]*unstructured.Unstructured, len(refs)), make([]error, len(refs))
	if !a.Remote {
		workqueue.ParallelizeUntil(context.WithoutCancel(ctx), parallelReads, len(refs), func(i int) { lives[i], errs[i] = r.get(ctx, refs[i]) })
	}
	rules, _ := health.ParseRules(a.Policy.HealthRules) // The app's own message tells of one that is invalid.
	j := judge{r, a, rules, app.Tracer{Graph: r.Apps.Graph(ctx)}}
	objects, names := make([]Object, len(refs)), redact.Names(a.SecretNames())
	for i, ref := range refs {
		obj := j.object(ctx, ref, lives[i], errs[i])
		objects[i] = Object{names.Hide(ref.String()), obj.Health, names.Hide(obj.Message), names.Hide(obj.Pod)}
	}
	slices.SortFunc(objects, func(a, b Object) int {
		return cmp.Or(slices.Index(byGravity, a.Health)-slices.Index(byGravity, b.Health), cmp.Compare(a.Name, b.Name))
	})
	return objects
}

// get asks only for the metadata of a Secret or a ConfigMap.
func (r Reader) get(ctx context.Context, ref cluster.Ref) (*unstructured.Unstructured, error) {
	live, key := &unstructured.Unstructured{}, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}
	if live.SetGroupVersionKind(ref.GVK); ref.GVK.Group != "" || ref.GVK.Kind != "Secret" && ref.GVK.Kind != "ConfigMap" {
		return live, r.API.Get(ctx, key, live)
	}
	var metadata metav1.PartialObjectMetadata
	metadata.SetGroupVersionKind(ref.GVK)
	err := r.API.Get(ctx, key, &metadata)
	live.SetDeletionTimestamp(metadata.DeletionTimestamp)
	return live, err
}

type judge struct {
	Reader

	app    *app.App
	rules  health.Rules
	tracer app.Tracer
}

func (j judge) object(ctx context.Context, ref cluster.Ref, live *unstructured.Unstructured, err error) Object {
	switch {
	case j.app.Remote:
		return Object{Health: Unknown, Message: "it is in another cluster"}
	case apierrors.IsNotFound(err):
		return Object{Health: Missing}
	case err != nil:
		return Object{Health: Unknown, Message: "it cannot be read: " + cmp.Or(string(apierrors.ReasonForError(err)), "no answer")}
	}
	verdict, isSensitive := health.Of(live), j.tracer.IsSensitive(ref, j.app.Key) || j.tracer.IsSensitive(ref, cluster.OwnerOf(live))
	if j.rules.Cover(ref.GVK.GroupKind()) && ref.GVK.Kind != "Secret" && ref.GVK.Kind != "ConfigMap" {
		verdict, isSensitive = j.rules.Of(ctx, live), isSensitive || j.tracer.Spec(j.app).Fields.Overlap("spec.healthCheckExprs")
	}
	if verdict.UnusedClaimClass != "" && j.waitsForConsumer(ctx, verdict.UnusedClaimClass) {
		verdict = health.Verdict{State: health.Healthy}
	}
	obj := Object{Health: healths[verdict.State], Message: verdict.Message}
	if isSensitive && verdict.Outline != "" {
		obj.Message = verdict.Outline + redact.Withheld
	}
	var pods corev1.PodList
	if selection, hasPods := health.PodsOf(live); hasPods && obj.Health != Healthy && j.API.List(ctx, &pods, &client.ListOptions{Namespace: ref.Namespace, Raw: &selection}) == nil {
		obj.Pod = health.PodReason(pods.Items, isSensitive)
	}
	return obj
}

// waitsForConsumer is false of a storage class that cannot be read.
func (r Reader) waitsForConsumer(ctx context.Context, name string) bool {
	class, err := r.get(ctx, cluster.Ref{GVK: storagev1.SchemeGroupVersion.WithKind("StorageClass"), Name: name})
	return err == nil && health.WaitsForConsumer(class)
}
