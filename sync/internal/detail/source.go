package detail

import (
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A Source is how a source stands. One that fails leaves its apps as they are, so they cannot tell.
type Source struct {
	Key   snapshot.Source
	Phase app.Phase
	// Revision is that of its artifact, and Message explains a failure.
	Revision, Message string
}

// SourceOf is zero for any object but a GitRepository, an OCIRepository, a HelmRepository or a HelmChart.
func SourceOf(obj runtime.Object) Source {
	switch s := obj.(type) {
	case *sourcev1.GitRepository:
		return describeSource(sourcev1.GitRepositoryKind, s, s.Status.Artifact, s.Spec.Suspend)
	case *sourcev1.OCIRepository:
		return describeSource(sourcev1.OCIRepositoryKind, s, s.Status.Artifact, s.Spec.Suspend)
	case *sourcev1.HelmChart:
		return describeSource(sourcev1.HelmChartKind, s, s.Status.Artifact, s.Spec.Suspend)
	case *sourcev1.HelmRepository:
		described := describeSource(sourcev1.HelmRepositoryKind, s, nil, s.Spec.Suspend)
		if s.Spec.Type == sourcev1.HelmRepositoryTypeOCI && !s.Spec.Suspend {
			described.Phase = app.Healthy // It is only an address, and gets no status.
		}
		return described
	default:
		return Source{}
	}
}

func describeSource(kind string, obj kube.Object, artifact *meta.Artifact, isSuspended bool) Source {
	s := Source{Key: snapshot.Source{Kind: kind, NamespacedName: client.ObjectKeyFromObject(obj)}, Phase: app.Progressing}
	if artifact != nil {
		s.Revision = artifact.Revision
	}
	switch ready := kube.Current(obj, meta.ReadyCondition); {
	case isSuspended:
		s.Phase = app.Suspended
	case ready.Status == metav1.ConditionTrue:
		s.Phase = app.Healthy
	case ready.Status == metav1.ConditionFalse:
		s.Phase, s.Message = app.Failed, ready.Message
	}
	return s
}
