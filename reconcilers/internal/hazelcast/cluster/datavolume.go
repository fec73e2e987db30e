package cluster

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const (
	reasonUnknownVolume = "UnknownDataFolder"

	// dataFolderAnnotation is on the pod template unless the volume is the standard one.
	dataFolderAnnotation = "lockstep.gitops/data-folder"
	// formerClaim is the name that the Platform Operator used before its version 5.11.
	formerClaim = "hot-restart-persistence"
)

// dataVolume says where members persist their data.
type dataVolume struct {
	claim, mountPath string
	// folder is relative to the volume's root.
	folder string
}

var standardVolume = dataVolume{claim: "persistence", mountPath: config.PersistenceFolder, folder: config.DataFolder}

func (v dataVolume) baseDir() string { return path.Join(v.mountPath, v.folder) }

// dataVolumeOf leaves an existing cluster's data where it is, given the StatefulSet and the
// members' file. It stalls if it cannot tell where that is, since members would start empty.
func dataVolumeOf(spec *v1alpha1.HazelcastSpec, set *appsv1.StatefulSet, file []byte) (dataVolume, error) {
	volume := standardVolume
	if spec.Persistence == nil {
		return volume, nil
	}
	if set == nil {
		volume.folder = cmp.Or(spec.Annotations[dataFolderAnnotation], volume.folder)
		return volume, volume.check()
	}
	claims, template := set.Spec.VolumeClaimTemplates, &set.Spec.Template
	i := slices.IndexFunc(claims, func(c corev1.PersistentVolumeClaim) bool { return c.Name == volume.claim || c.Name == formerClaim })
	if i < 0 {
		return volume, lifecycle.Stall(reasonUnknownVolume, "spec.persistence: StatefulSet %s has no volume claim %s or %s", set.Name, volume.claim, formerClaim)
	}
	volume.claim = claims[i].Name
	mountPath := mountPathOf(template, volume.claim)
	volume.mountPath = cmp.Or(mountPath, volume.mountPath)

	switch told := cmp.Or(spec.Annotations[dataFolderAnnotation], template.Annotations[dataFolderAnnotation]); {
	case told != "":
		volume.folder = told
	case mountPath == "":
		volume.folder = ""
	case template.Annotations[traitsAnnotation] == "": // The Platform Operator made it.
		volume.folder, _ = filepath.Rel(mountPath, config.BaseDirIn(file)) // It is empty after an error.
	}
	return volume, volume.check()
}

func (v dataVolume) check() error {
	if filepath.IsLocal(v.folder) {
		return nil
	}
	return lifecycle.Stall(reasonUnknownVolume, "spec.persistence: cannot tell which folder of the volume %s has the data; "+
		`name it as %s in spec.annotations, with "." for the volume's root`, v.claim, dataFolderAnnotation)
}

func mountPathOf(template *corev1.PodTemplateSpec, volume string) string {
	for _, mount := range memberContainer(&template.Spec).VolumeMounts {
		if mount.Name == volume {
			return mount.MountPath
		}
	}
	return ""
}

func memberContainer(pod *corev1.PodSpec) corev1.Container {
	for _, c := range pod.Containers {
		if c.Name == containerName {
			return c
		}
	}
	return corev1.Container{}
}
