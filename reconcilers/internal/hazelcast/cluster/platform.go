package cluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// platform is what the pods must know of the Kubernetes cluster.
type platform struct {
	// assignsIDs is true of OpenShift, which refuses a pod that picks its own user or group.
	assignsIDs bool
	// ipv6 says that it is the pods' primary family of addresses.
	ipv6 bool
}

var securityContextConstraints = schema.GroupKind{Group: "security.openshift.io", Kind: "SecurityContextConstraints"}

func isOpenShift(mapper meta.RESTMapper) (bool, error) {
	_, err := mapper.RESTMapping(securityContextConstraints, "v1")
	if meta.IsNoMatchError(err) {
		return false, nil
	}
	return err == nil, err
}

// readPlatform learns the family from the members' Service, which has one before any pod exists.
func (p *pass) readPlatform(ctx context.Context) (platform, error) {
	service := &corev1.Service{ObjectMeta: p.meta("")}
	_, err := p.children.Get(ctx, p.hz, service)
	return platform{assignsIDs: p.openShift, ipv6: slices.Index(service.Spec.IPFamilies, corev1.IPv6Protocol) == 0}, err
}

func (f platform) securityContext() *corev1.PodSecurityContext {
	security := &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}}
	if !f.assignsIDs {
		security.RunAsUser, security.FSGroup = new(int64(nobody)), new(int64(nobody))
	}
	return security
}

// javaOptions undo the preference for IPv4 that both the image and Hazelcast have.
func (f platform) javaOptions() []string {
	if !f.ipv6 {
		return nil
	}
	return []string{"-Djava.net.preferIPv4Stack=false", "-Djava.net.preferIPv6Addresses=true", "-Dhazelcast.prefer.ipv4.stack=false"}
}
