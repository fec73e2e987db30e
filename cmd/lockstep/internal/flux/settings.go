package flux

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/lockstep-gitops/lockstep/sync"
)

// The flags of Flux that mean the same to Lockstep. The first must agree between the
// controllers, because Lockstep has one value for all.
var (
	scopeFlags   = []string{"watch-all-namespaces", "watch-label-selector"}
	tenancyFlags = []string{"no-cross-namespace-refs", "no-remote-bases", "default-service-account", "default-decryption-service-account", "default-kubeconfig-service-account"}
	sharedFlags  = slices.Concat(scopeFlags, tenancyFlags, []string{
		"override-manager", "insecure-kubeconfig-exec", "insecure-kubeconfig-tls", "custom-apply-stage-kinds", "sops-age-secret", "sops-vault-configmap",
	})
)

// ignoredSettings are the flags, feature gates and environment variables that tune what
// Lockstep does in another way. notification-controller's default account is for a cloud
// identity, which Providers do not have here.
var ignoredSettings = []string{
	"events-addr", "health-addr", "metrics-addr", "log-level", "log-encoding", "enable-leader-election",
	"storage-path", "storage-addr", "storage-adv-addr", "artifact-retention-ttl", "artifact-retention-records",
	"concurrent", "reconciliation-timeout", "concurrent-ssa", "requeue-dependency", "kube-api-qps", "kube-api-burst", "http-retry",
	"min-retry-delay", "max-retry-delay", "interval-jitter-percentage", "rate-limit-interval", "graceful-shutdown-timeout",
	"leader-election-lease-duration", "leader-election-renew-deadline", "leader-election-retry-period", "leader-election-release-on-cancel",
	"helm-cache-max-size", "helm-cache-ttl", "helm-cache-purge-interval", "helm-chart-file-max-size",
	"default-service-account", "token-cache-max-size", "token-cache-max-duration",
	"CacheSecretsAndConfigMaps", "DisableStatusPollerCache", "CancelHealthCheckOnNewRevision", "ExternalArtifact",
	"ObjectLevelWorkloadIdentity", "DirectSourceFetch",
	"RUNTIME_NAMESPACE", "GOMAXPROCS", "GOMEMLIMIT", "TUF_ROOT",
}

// sizeLimits has Lockstep's flag for each of source-controller's. A value is carried over if it is
// above Lockstep's default.
var sizeLimits = map[string]struct {
	name    string
	initial int64
}{
	"helm-index-max-size": {"max-index-size", sync.Limits{}.WithDefaults().IndexSize},
	"helm-chart-max-size": {"max-chart-size", sync.Limits{}.WithDefaults().ChartSize},
}

// strictFeatureGate makes an undefined variable an error, as it always is to Lockstep.
const strictFeatureGate = "StrictPostBuildSubstitutions"

// translateFlags turns a controller's settings into Lockstep's flags, or into blockers.
func (p *Plan) translateFlags(d *appsv1.Deployment, dropped []string) {
	var others []string
	for _, f := range flagsOf(d) {
		isFirst := component(d) == Kustomize
		switch {
		case slices.Contains(dropped, f.name):
		case sizeLimits[f.name].name != "":
			if size, _ := strconv.ParseInt(f.value, 10, 64); size > sizeLimits[f.name].initial {
				p.RunFlags = append(p.RunFlags, flag{sizeLimits[f.name].name, f.value}.String())
			}
		case f.name == "feature-gates":
			for gate := range strings.SplitSeq(f.value, ",") {
				if name, _, _ := strings.Cut(gate, "="); gate != strictFeatureGate+"=true" {
					others = append(others, name)
				}
			}
		case component(d) == Source && f.name == "default-service-account":
			p.RunFlags = append(p.RunFlags, flag{"default-source-service-account", f.value}.String())
		case isFirst && slices.Contains(sharedFlags, f.name), f.name == "no-cross-namespace-refs" && f.value == "true":
			p.RunFlags = append(slices.DeleteFunc(p.RunFlags, func(have string) bool { return have == f.String() }), f.String())
		case !slices.Contains(scopeFlags, f.name) && f.name != "no-cross-namespace-refs":
			others = append(others, f.name)
		}
	}
	for _, name := range lostSettings(d, others, dropped) {
		p.Blockers = append(p.Blockers, fmt.Sprintf("%s has the setting %s, which cannot be carried over; --drop=%[2]s goes on without it", d.Name, name))
	}
	if first := &p.Replaced[0]; component(d) != Notification && scopeOf(d) != scopeOf(first) {
		p.Blockers = append(p.Blockers, fmt.Sprintf("%s watches other objects than %s does; --keep=%[1]s leaves it running", d.Name, first.Name))
	}
}

// lostSettings returns those that matter among some flags and gates, and a controller's environment.
func lostSettings(d *appsv1.Deployment, names, dropped []string) []string {
	for _, variable := range controllerOf(d).Env {
		names = append(names, variable.Name)
	}
	if len(controllerOf(d).EnvFrom) > 0 {
		names = append(names, "envFrom")
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return slices.Contains(ignoredSettings, name) || slices.Contains(dropped, name)
	})
}

func scopeOf(d *appsv1.Deployment) [2]string {
	return [2]string{cmp.Or(valueOf(d, scopeFlags[0]), "true"), valueOf(d, scopeFlags[1])}
}
