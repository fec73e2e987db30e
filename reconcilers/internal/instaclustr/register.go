// Package instaclustr reconciles resources in Instaclustr's managed service.
package instaclustr

import (
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/instaclustr/rest"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// The reasons that Instaclustr's kinds add to the loop's own.
const (
	reasonCredentialsMissing  = "CredentialsMissing"
	reasonCredentialsRejected = "CredentialsRejected"
	reasonWrongAccount        = "WrongAccount"
	reasonAwaitingCluster     = "AwaitingCluster"
	reasonUnknownDataCentre   = "UnknownDataCentre"
	reasonAccessDenied        = "AccessDenied"
	reasonRefused             = "Refused"
	reasonStillListed         = "StillListed"
	reasonProvisioning        = "Provisioning"
	reasonAwaitingPeer        = "AwaitingPeer"
	reasonActive              = "Active"
	reasonFailed              = "Failed"
	reasonUnknownState        = "UnknownState"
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
	writer := client.WithFieldOwner(mgr.GetClient(), lifecycle.FieldOwner)
	return lifecycle.Register(mgr, gcpPeeringKind(
		keyring{live: live, writer: writer, service: service, kind: "gcpvpcpeering"},
		clusters{live: live, noCrossNamespaceRefs: noCrossNamespaceRefs},
	))
}
