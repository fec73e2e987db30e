// Package v1alpha1 holds the kinds of hazelcast.com: a cluster, its data
// structures, and replication between clusters.
//
// +kubebuilder:object:generate=true
// +groupName=hazelcast.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "hazelcast.com", Version: "v1alpha1"}

// AddToScheme registers the kinds of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Hazelcast{}, &HazelcastList{},
		&HazelcastEndpoint{}, &HazelcastEndpointList{},
		&Map{}, &MapList{},
		&MultiMap{}, &MultiMapList{},
		&Topic{}, &TopicList{},
		&ReplicatedMap{}, &ReplicatedMapList{},
		&Queue{}, &QueueList{},
		&Cache{}, &CacheList{},
		&JetJob{}, &JetJobList{},
		&WanReplication{}, &WanReplicationList{},
		&WanSync{}, &WanSyncList{},
		&HotBackup{}, &HotBackupList{},
		&CronHotBackup{}, &CronHotBackupList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
