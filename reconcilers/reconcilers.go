// Package reconcilers registers Lockstep's embedded reconcilers: controllers
// for kinds that would otherwise each need an operator of their own.
package reconcilers

import (
	"context"
	"embed"
	"errors"
	"io/fs"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"

	akkav1 "github.com/lockstep-gitops/lockstep/reconcilers/api/akka/v1alpha1"
	clusterresources "github.com/lockstep-gitops/lockstep/reconcilers/api/clusterresources/v1beta1"
	hazelcastv1 "github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	kafkamanagement "github.com/lockstep-gitops/lockstep/reconcilers/api/kafkamanagement/v1beta1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/akka"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/cluster"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/jet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/instaclustr"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

//go:generate controller-gen object crd paths=./api/... output:crd:dir=crds

// A pod template must keep its labels, and with its descriptions is too large for `kubectl apply`.
//go:generate controller-gen crd:generateEmbeddedObjectMeta=true,maxDescLen=0 paths=./api/akka/... output:crd:dir=crds
//go:generate go run ./internal/crdpatch crds/app.lightbend.com_akkaclusters.yaml

// DefaultInstaclustrURL is the scheme and host of Instaclustr's public API.
const DefaultInstaclustrURL = "https://api.instaclustr.com"

// FieldOwner is the field manager of all that the reconcilers write.
const FieldOwner = lifecycle.FieldOwner

// Options configures the embedded reconcilers.
type Options struct {
	// InstaclustrURL is the scheme and host of Instaclustr's API.
	InstaclustrURL string

	// NoCrossNamespaceRefs refuses references to objects in other namespaces.
	NoCrossNamespaceRefs bool

	// NoDownloads keeps Lockstep from fetching the jar of a JetJob by URL.
	NoDownloads bool

	// Namespace must be set if the manager's cache is limited to that one namespace.
	Namespace string

	// NoHazelcastNodeDiscovery makes no ClusterRole for members to read Nodes with.
	NoHazelcastNodeDiscovery bool
	// These leave a family of kinds alone, whose CRDs need not be installed.
	NoHazelcast, NoAkka, NoInstaclustr bool
	// IsSensitive, if set, finds the objects that have a Secret's value. No message about one quotes a value.
	IsSensitive func(context.Context, schema.GroupVersionKind, metav1.Object) bool
}

//go:embed crds/*.yaml
var crds embed.FS

// CRDs returns the definitions of all kinds, one YAML file each, at the root.
func CRDs() fs.FS {
	root, err := fs.Sub(crds, "crds")
	if err != nil {
		panic(err) // Sub fails only on a malformed path.
	}
	return root
}

// AddToScheme registers the Go types of all kinds, and of their children.
func AddToScheme(scheme *runtime.Scheme) error {
	builder := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme,
		akkav1.AddToScheme,
		clusterresources.AddToScheme,
		hazelcastv1.AddToScheme,
		kafkamanagement.AddToScheme,
	)
	return builder.AddToScheme(scheme)
}

// Register adds a controller for each kind to the manager, whose scheme must
// have gone through AddToScheme.
func Register(mgr ctrl.Manager, opts Options) error {
	mgr = lifecycle.WithSensitivity(mgr, opts.IsSensitive)
	var errs []error
	if !opts.NoInstaclustr {
		errs = append(errs, instaclustr.Register(mgr, opts.InstaclustrURL, opts.NoCrossNamespaceRefs))
	}
	if !opts.NoHazelcast {
		errs = append(errs, hazelcast.Register(mgr, hazelcast.Options{
			Cluster: cluster.Options{Namespace: opts.Namespace, NoNodeDiscovery: opts.NoHazelcastNodeDiscovery},
			Jet:     jet.Options{Namespace: opts.Namespace, NoDownloads: opts.NoDownloads},
		}))
	}
	if !opts.NoAkka {
		errs = append(errs, akka.Register(mgr, opts.Namespace))
	}
	return errors.Join(errs...)
}
