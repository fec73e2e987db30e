package cluster

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
)

// disks is all that is mounted into a member.
type disks struct {
	volumes   []corev1.Volume
	claims    []corev1.PersistentVolumeClaim
	mounts    []corev1.VolumeMount
	classpath []string
}

func disksOf(hz *v1alpha1.Hazelcast, data dataVolume) disks {
	var d disks
	d.mount("hazelcast-storage", config.Folder, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: hz.Name}})
	d.mount("tmp-vol", "/tmp", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})

	spec := &hz.Spec
	d.mountJars(spec)

	if p := spec.Persistence; p != nil {
		d.claim(data.claim, data.mountPath, p.PVC)
	}
	if cp := spec.CPSubsystem; cp != nil && cp.PVC != nil {
		d.claim("cp-subsystem-persistence", config.CPFolder, *cp.PVC)
	}
	for _, device := range spec.LocalDevices {
		d.claim(device.Name, config.DeviceFolder(device.Name), device.PVC)
	}
	return d
}

func (d *disks) mount(name, folder string, source corev1.VolumeSource) {
	d.volumes = append(d.volumes, corev1.Volume{Name: name, VolumeSource: source})
	d.mounts = append(d.mounts, corev1.VolumeMount{Name: name, MountPath: folder})
}

func (d *disks) claim(name, folder string, claim v1alpha1.VolumeClaim) {
	d.claims = append(d.claims, corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes:      claim.AccessModes,
			StorageClassName: claim.StorageClassName,
			Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: claim.RequestStorage}},
		},
	})
	d.mounts = append(d.mounts, corev1.VolumeMount{Name: name, MountPath: folder})
}
