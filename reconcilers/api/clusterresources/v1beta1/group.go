// Package v1beta1 holds the kinds of clusterresources.instaclustr.com: what
// can be attached to a cluster that Instaclustr runs.
//
// +kubebuilder:object:generate=true
// +groupName=clusterresources.instaclustr.com
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "clusterresources.instaclustr.com", Version: "v1beta1"}

// AddToScheme registers the kinds of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&GCPVPCPeering{}, &GCPVPCPeeringList{},
		&AWSVPCPeering{}, &AWSVPCPeeringList{},
		&AzureVNetPeering{}, &AzureVNetPeeringList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
