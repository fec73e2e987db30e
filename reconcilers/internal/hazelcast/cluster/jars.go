package cluster

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
)

// mountJars adds the user's code: classes for the members, and the jars of Jet jobs.
func (d *disks) mountJars(spec *v1alpha1.HazelcastSpec) {
	if code := spec.UserCodeDeployment; code != nil {
		for i, name := range code.ConfigMaps {
			folder := "/opt/hazelcast/userCode/cm/" + name
			d.mount(fmt.Sprint("user-code-cm-", i), folder, fromConfigMap(name))
			d.classpath = append(d.classpath, folder+"/*")
		}
	}
	if jet := spec.Jet; jet != nil && len(jet.ConfigMaps) > 0 {
		files := &corev1.ProjectedVolumeSource{}
		for _, name := range jet.ConfigMaps {
			files.Sources = append(files.Sources, corev1.VolumeProjection{
				ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: corev1.LocalObjectReference{Name: name}},
			})
		}
		d.mount("jet-cm", "/opt/hazelcast/jetJobJars", corev1.VolumeSource{Projected: files})
	}
}

func fromConfigMap(name string) corev1.VolumeSource {
	return corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}
}
