package sync

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lockstep-gitops/lockstep/internal/crd"
)

// Options configures the controllers.
type Options struct {
	// ClusterName tells this cluster's commit statuses from those of others.
	ClusterName string
	// Namespace must be set if the manager's cache is limited to that one namespace.
	Namespace string
	// Shard selects the objects to reconcile. Nil selects all.
	Shard labels.Selector
	// StoragePath is the folder for Git stores, charts and OCI artifacts. Its content may be lost at any time.
	StoragePath string
	// Concurrency is the number of workers of each controller.
	Concurrency int
	// CustomStageKinds are applied after classes and before everything else,
	// written as "group/Kind,group/Kind".
	CustomStageKinds string
	// OverrideManagers are field managers whose edits are undone like kubectl's.
	OverrideManagers []string
	// PruneGuard is "strict", "on" or "off". Empty is strict.
	PruneGuard string
	Limits     Limits
	// HelmFeatures change what becomes of a HelmRelease.
	HelmFeatures HelmFeatures

	// DefaultServiceAccount is impersonated for Kustomizations that name none.
	// Outside OwnNamespace it is also the cloud identity of objects that name none.
	DefaultServiceAccount string
	// These are the cloud identity of objects that name none, for one use each and in every namespace.
	DefaultSourceServiceAccount, DefaultDecryptionServiceAccount, DefaultKubeconfigServiceAccount string
	// SOPSAgeSecret names a Secret in OwnNamespace, with age keys for Kustomizations that name no Secret.
	SOPSAgeSecret string
	// SOPSVaultConfigMap names a ConfigMap there, which lists the Vaults that may be sent a token.
	SOPSVaultConfigMap string
	// NoCrossNamespaceRefs confines sources, Alerts and Receivers to their own namespace.
	NoCrossNamespaceRefs bool
	// NoRemoteBases fails a build that names a base by URL.
	NoRemoteBases bool
	// InsecureKubeconfigExec lets a Kustomization's kubeconfig run a command.
	InsecureKubeconfigExec bool
	// InsecureKubeconfigTLS lets it skip the verification of its server.
	InsecureKubeconfigTLS bool

	// OwnNamespace and OwnDefinitions, which names CRDs, are never pruned.
	OwnNamespace   string
	OwnDefinitions []string
	// Replaces names the Deployments of Flux that are never applied.
	Replaces []string
	// CheckKind, if set, refuses to create or change objects that nothing would act on.
	CheckKind crd.KindCheck

	// ArtifactAddress is where to serve tarballs, and empty to build none. Others
	// reach them at ArtifactHost, which defaults to the address.
	ArtifactAddress, ArtifactHost string
	// WebhookAddress and EventAddress are where to listen, or empty.
	WebhookAddress, EventAddress string

	// PageAddress is where to serve the read-only page, or empty. PageURL is where people reach
	// it. If that is set, commit statuses link there.
	PageAddress, PageURL string
	// Flux is the work that Lockstep leaves to Flux's own controllers.
	Flux FluxControllers
	// Observe writes nothing, and logs where Lockstep would differ from Flux.
	Observe bool
}

// HelmFeatures are the feature gates of helm-controller that change its results.
type HelmFeatures struct {
	// UseHelm3Defaults installs client-side, waits as Helm 3 does, and keeps hooks from post-renderers.
	UseHelm3Defaults bool
	// DisableChartDigestTracking keeps an OCI artifact's digest out of its chart's version.
	DisableChartDigestTracking bool
	// DefaultToRetryOnFailure retries a release that names no strategy, instead of remediating it.
	DefaultToRetryOnFailure bool
}

// FluxControllers says which of Flux's controllers run.
type FluxControllers struct {
	Source, Kustomize, Helm bool
	// Watcher is source-watcher, which serves ArtifactGenerators.
	Watcher bool
	// Charts leaves the HelmRepositories, HelmCharts and OCIRepositories to a source-controller,
	// also if the GitRepositories are Lockstep's.
	Charts bool
	// EventsURL is that of notification-controller, or empty.
	EventsURL string
}
