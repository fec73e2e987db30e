// Package v1beta1 holds the kinds of kafkamanagement.instaclustr.com: what
// runs on the Kafka clusters that Instaclustr manages.
//
// +kubebuilder:object:generate=true
// +groupName=kafkamanagement.instaclustr.com
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "kafkamanagement.instaclustr.com", Version: "v1beta1"}

// AddToScheme registers the kinds of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Mirror{}, &MirrorList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
