// Package instaclustr reconciles resources in Instaclustr's managed service.
package instaclustr

import (
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/instaclustr/rest"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// operatorFinalizer is that of Instaclustr's own operator.
const operatorFinalizer = "instaclustr.com/deletionFinalizer"

// The reasons that Instaclustr's kinds add to the loop's own.
const (
	reasonCredentialsMissing  = "CredentialsMissing"
	reasonCredentialsRejected = "CredentialsRejected"
	reasonWrongAccount        = "WrongAccount"
	reasonUnknownAccount      = "UnknownAccount"
	reasonSpecMismatch        = "SpecMismatch"
	reasonAwaitingCluster     = "AwaitingCluster"
	reasonAmbiguousCluster    = "AmbiguousCluster"
	reasonUnknownDataCentre   = "UnknownDataCentre"
	reasonAccessDenied        = "AccessDenied"
	reasonRefused             = "Refused"
	reasonStillListed         = "StillListed"
	reasonProvisioning        = "Provisioning"
	reasonAwaitingPeer        = "AwaitingPeer"
	reasonActive              = "Active"
	reasonFailed              = "Failed"
	reasonUnknownState        = "UnknownState"
	reasonInSync              = "InSync"
	reasonOutOfSync           = "OutOfSync"
	reasonUnknownConnect      = "UnknownConnectCluster"
	reasonAwaitingSecret      = "AwaitingReference"
)

// Register adds the controllers, which call the API at address.
func Register(mgr ctrl.Manager, address string, noCrossNamespaceRefs bool) error {
	service, err := rest.NewService(address)
	if err != nil {
		return err
	}
	// Secrets and clusters are read live: an informer would hold every Secret in
	// memory, miss other namespaces, and fail to start without the clusters' CRDs.
	live := mgr.GetAPIReader()
	shared := services{
		credentials: credentialStore{live: live, writer: client.WithFieldOwner(mgr.GetClient(), lifecycle.FieldOwner), service: service},
		clusters:    clusters{live: live, noCrossNamespaceRefs: noCrossNamespaceRefs},
	}
	return errors.Join(
		register(mgr, shared, "gcpvpcpeering", gcpPeeringKind),
		register(mgr, shared, "awsvpcpeering", awsPeeringKind),
		register(mgr, shared, "azurevnetpeering", azurePeeringKind),
		register(mgr, shared, "mirror", mirrorKind),
	)
}

// services are what the objects of one kind need from outside themselves.
type services struct {
	credentials credentialStore
	clusters    clusters
}

func register[T client.Object](mgr ctrl.Manager, s services, name string, describe func(services) lifecycle.Kind[T]) error {
	s.credentials.kind = name
	kind := describe(s)
	kind.Release, kind.InheritedFinalizers = s.credentials.release, []string{operatorFinalizer}
	return lifecycle.Register(mgr, kind)
}
