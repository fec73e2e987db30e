package jet

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/download"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// previewLabel marks the namespace of a pull request's environment.
const previewLabel = "lockstep.gitops/preview"

// jar has one of a content, a URL, and a path on the members.
type jar struct {
	content []byte
	url     *url.URL
	path    string
	// digest changes with the jar, where that can happen without a change of the JetJob.
	digest string
}

func digestOf(content []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(content)) }

func (p *pass) findJar(ctx context.Context, hz *v1alpha1.Hazelcast) (jar, error) {
	spec := &p.obj.Spec
	configMap, key, hasFolder := strings.Cut(spec.JarName, "/")
	switch {
	case spec.BucketConfig != nil:
		return jar{}, lifecycle.Stall(reasonUnsupported, "spec.bucketConfig: Lockstep does not run the Platform Operator's sidecar agent; use remoteURL")
	case spec.InitialSnapshotResourceName != "":
		return jar{}, lifecycle.Stall(reasonUnsupported, "spec.initialSnapshotResourceName: Lockstep does not serve JetJobSnapshot")
	case spec.RemoteURL != "":
		return p.jarAtURL(ctx)
	case hasFolder && len(validation.IsDNS1123Subdomain(configMap))+len(validation.IsConfigMapKey(key)) == 0:
		return p.jarInConfigMap(ctx, configMap, key)
	default:
		return jar{path: path.Join(config.JobJarsFolder, spec.JarName), digest: digestOf(fmt.Append(nil, jetOf(hz).RemoteURLs))}, nil
	}
}

// currentDigest is empty if the jar cannot be found now.
func (p *pass) currentDigest(ctx context.Context) string {
	hz := &v1alpha1.Hazelcast{}
	if p.cache.Get(ctx, p.clusterKey(), hz) != nil {
		return ""
	}
	found, _ := p.findJar(ctx, hz)
	return found.digest
}

// jarInConfigMap asks the API server. The members' mount, if they have one, may be a minute behind.
func (p *pass) jarInConfigMap(ctx context.Context, name, key string) (jar, error) {
	var configMap corev1.ConfigMap
	switch err := p.live.Get(ctx, types.NamespacedName{Namespace: p.obj.Namespace, Name: name}, &configMap); {
	case apierrors.IsNotFound(err):
		return jar{}, lifecycle.Wait(reasonAwaitingJar, "spec.jarName: %v", err)
	case err != nil:
		return jar{}, err
	}
	content := configMap.BinaryData[key]
	if !isJar(content) {
		return jar{}, lifecycle.Stall(reasonNotSubmitted, "spec.jarName: ConfigMap %s has no jar under the key %s of its binaryData", name, key)
	}
	return jar{content: content, digest: digestOf(content)}, nil
}

func (p *pass) jarAtURL(ctx context.Context) (jar, error) {
	const advice = "put the jar in a ConfigMap, or in the Hazelcast's jet.remoteURLs"
	address, err := download.ParseURL(p.obj.Spec.RemoteURL)
	if err != nil {
		return jar{}, lifecycle.Stall(reasonNotSubmitted, "spec.remoteURL: %v", err)
	}
	if p.NoDownloads {
		return jar{}, lifecycle.Stall(reasonUnsupported, "spec.remoteURL: --no-remote-bases forbids Lockstep to download it; %s", advice)
	}
	// A download by Lockstep would get round the environment's NetworkPolicy. A Lockstep
	// that is confined to one namespace serves no environment, and may not read this.
	var namespace corev1.Namespace
	err = p.live.Get(ctx, types.NamespacedName{Name: p.obj.Namespace}, &namespace)
	if err != nil && (p.Namespace == "" || !apierrors.IsForbidden(err)) {
		return jar{}, err
	}
	if _, isPreview := namespace.Labels[previewLabel]; isPreview {
		return jar{}, lifecycle.Stall(reasonUnsupported, "spec.remoteURL: Lockstep downloads nothing for a pull request's environment; %s", advice)
	}
	return jar{url: address}, nil
}

// zipSignature is how a jar begins.
const zipSignature = "PK\x03\x04"

func isJar(start []byte) bool {
	return string(start[:min(len(start), len(zipSignature))]) == zipSignature
}
