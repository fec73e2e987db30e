package cluster

import (
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
)

// jarSource is one of the spec's lists of the user's code, and where its files go.
type jarSource struct {
	v1alpha1.CodeSources

	field, volume string
	// Each ConfigMap gets a folder of its name in configMapFolder.
	urlFolder, configMapFolder string
	onClasspath                bool
}

func jarSourcesOf(spec *v1alpha1.HazelcastSpec) []jarSource {
	return []jarSource{{
		CodeSources: ptr.Deref(spec.UserCodeDeployment, v1alpha1.UserCodeDeployment{}).CodeSources,
		field:       "userCodeDeployment", volume: "user-code", onClasspath: true,
		urlFolder: path.Join(config.UserCodeFolder, "urls"), configMapFolder: path.Join(config.UserCodeFolder, "cm"),
	}, {
		CodeSources: ptr.Deref(spec.Jet, v1alpha1.Jet{}).CodeSources,
		field:       "jet", volume: "jet",
		urlFolder: config.JobJarsFolder, configMapFolder: config.JobJarsFolder,
	}}
}

// mountJars adds the user's code: classes for the members, and the jars of Jet jobs.
func (d *disks) mountJars(spec *v1alpha1.HazelcastSpec) {
	for _, source := range jarSourcesOf(spec) {
		mount := func(name, folder string, volume corev1.VolumeSource) {
			if d.mount(source.volume+name, folder, volume); source.onClasspath {
				d.classpath = append(d.classpath, folder+"/*")
			}
		}
		if len(source.RemoteURLs) > 0 {
			mount("-urls", source.urlFolder, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
		}
		for i, name := range source.ConfigMaps {
			mount(fmt.Sprint("-cm-", i), path.Join(source.configMapFolder, name), fromConfigMap(name))
		}
	}
}

func fromConfigMap(name string) corev1.VolumeSource {
	return corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}
}
