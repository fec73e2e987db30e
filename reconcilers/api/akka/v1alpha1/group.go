// Package v1alpha1 holds the kind of app.lightbend.com: a cluster of Akka or
// Apache Pekko nodes.
//
// +kubebuilder:object:generate=true
// +groupName=app.lightbend.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "app.lightbend.com", Version: "v1alpha1"}

// AddToScheme registers the kinds of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &AkkaCluster{}, &AkkaClusterList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
