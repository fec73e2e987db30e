package flux

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/deployment"
)

// The flags of Flux that mean the same to Lockstep. The first must agree between the
// controllers, because Lockstep has one value for all.
var (
	scopeFlags   = []string{"watch-all-namespaces", "watch-label-selector"}
	tenancyFlags = []string{"no-cross-namespace-refs", "no-remote-bases", "default-service-account"}
	sharedFlags  = slices.Concat(scopeFlags, tenancyFlags, []string{"override-manager", "insecure-kubeconfig-exec", "insecure-kubeconfig-tls", "custom-apply-stage-kinds"})
)

// ignoredSettings are the flags, feature gates and environment variables that tune what
// Lockstep does in another way, or confine a cloud identity, of which it has none.
var ignoredSettings = []string{
	"events-addr", "health-addr", "metrics-addr", "log-level", "log-encoding", "enable-leader-election",
	"storage-path", "storage-addr", "storage-adv-addr", "artifact-retention-ttl", "artifact-retention-records",
	"concurrent", "concurrent-ssa", "requeue-dependency", "kube-api-qps", "kube-api-burst", "http-retry",
	"min-retry-delay", "max-retry-delay", "interval-jitter-percentage", "rate-limit-interval", "graceful-shutdown-timeout",
	"leader-election-lease-duration", "leader-election-renew-deadline", "leader-election-retry-period", "leader-election-release-on-cancel",
	"helm-cache-max-size", "helm-cache-ttl", "helm-cache-purge-interval",
	"default-service-account", "default-decryption-service-account", "default-kubeconfig-service-account",
	"CacheSecretsAndConfigMaps", "DisableStatusPollerCache", "CancelHealthCheckOnNewRevision", "ExternalArtifact",
	"ObjectLevelWorkloadIdentity", "DirectSourceFetch",
	"RUNTIME_NAMESPACE", "GOMAXPROCS", "GOMEMLIMIT", "TUF_ROOT",
}

// strictFeatureGate makes an undefined variable an error, as it always is to Lockstep.
const strictFeatureGate = "StrictPostBuildSubstitutions"

// PlanOptions are the user's choices for a take-over.
type PlanOptions struct {
	// Keep names controllers that stay even if nothing needs them.
	Keep []string
	// Drop names settings that may be lost.
	Drop []string
}

// A Plan says how Lockstep would take over.
type Plan struct {
	// Replaced begins with kustomize-controller, which would bring the others back.
	Replaced []appsv1.Deployment
	// Kept has the reason for each controller that stays.
	Kept map[string]string
	// Resumed are those among them that an earlier take-over has stopped.
	Resumed []appsv1.Deployment
	// Warnings do not stop the take-over.
	Warnings []string
	// RunFlags are for Lockstep.
	RunFlags []string
	// Blockers stop the take-over.
	Blockers []string
}

// MakePlan reads the cluster, and changes nothing.
func MakePlan(ctx context.Context, c client.Client, namespace string, opts PlanOptions) (*Plan, error) {
	var deployments appsv1.DeploymentList
	if err := c.List(ctx, &deployments, client.InNamespace(namespace), partOfFlux); err != nil {
		return nil, err
	}
	needs, err := ScanCluster(ctx, c)
	if err != nil {
		return nil, err
	}
	plan := decide(deployments.Items, needs, opts)
	if len(plan.Replaced) == 0 || component(&plan.Replaced[0]) != Kustomize {
		return nil, fmt.Errorf("namespace %s has no kustomize-controller to replace; without Flux, use `lockstep install`", namespace)
	}
	return plan, nil
}

func decide(deployments []appsv1.Deployment, needs []Unsupported, opts PlanOptions) *Plan {
	p := &Plan{Kept: map[string]string{}}
	for _, name := range opts.Keep {
		p.Kept[name] = "--keep names it"
	}
	for _, d := range deployments {
		if deployment.HasReplicas(&d) && (d.Name == "helm-controller" || d.Name == "source-watcher") {
			p.Kept[Source] = d.Name + " needs it"
		}
	}
	for _, need := range slices.Backward(needs) {
		if need.Controller == "" {
			p.Blockers = append(p.Blockers, fmt.Sprintf("%s uses %s", need.Object, need.Lack))
		} else {
			p.Kept[need.Controller] = need.Object + " needs it"
		}
	}
	var names []string
	for _, name := range []string{Kustomize, Source, Notification} {
		found := slices.DeleteFunc(slices.Clone(deployments), func(d appsv1.Deployment) bool { return component(&d) != name })
		if len(found) == 0 || p.Kept[name] != "" {
			p.Resumed = append(p.Resumed, slices.DeleteFunc(found, func(d appsv1.Deployment) bool { return d.Annotations[beforeAdoptionKey] == "" })...)
			continue
		}
		if len(found) > 1 {
			p.Blockers = append(p.Blockers, name+" has shards; give each its own Lockstep, as the page on switching says")
		}
		p.Replaced, names = append(p.Replaced, found[0]), append(names, found[0].Name)
		p.translateFlags(&found[0], opts.Drop)
	}
	if len(p.Replaced) > 0 {
		p.Warnings = warnings(&p.Replaced[0])
	}
	p.RunFlags = append(p.RunFlags, "--replaces="+strings.Join(names, ","))
	return p
}

func warnings(d *appsv1.Deployment) (found []string) {
	if d.Labels["app.kubernetes.io/managed-by"] == "Helm" {
		found = append(found, "Helm installed Flux. `helm upgrade` starts its controllers again, and `helm uninstall` deletes its CRDs with all their objects")
	}
	release, err := semver.NewVersion(d.Labels["app.kubernetes.io/version"])
	if err == nil && release.LessThan(semver.New(2, 9, 0, "", "")) && !strings.Contains(valueOf(d, "feature-gates"), strictFeatureGate+"=true") {
		found = append(found, "this Flux takes an undefined ${variable} as empty, and Lockstep fails the build; `lockstep run --observe` finds them")
	}
	return found
}

// translateFlags turns a controller's settings into Lockstep's flags, or into blockers.
func (p *Plan) translateFlags(d *appsv1.Deployment, dropped []string) {
	var others []string
	for _, f := range flagsOf(d) {
		isFirst := component(d) == Kustomize
		switch {
		case slices.Contains(dropped, f.name):
		case f.name == "feature-gates":
			for gate := range strings.SplitSeq(f.value, ",") {
				if name, _, _ := strings.Cut(gate, "="); gate != strictFeatureGate+"=true" {
					others = append(others, name)
				}
			}
		case isFirst && slices.Contains(sharedFlags, f.name), f.name == "no-cross-namespace-refs" && f.value == "true":
			p.RunFlags = append(slices.DeleteFunc(p.RunFlags, func(have string) bool { return have == f.String() }), f.String())
		case !slices.Contains(scopeFlags, f.name) && f.name != "no-cross-namespace-refs":
			others = append(others, f.name)
		}
	}
	for _, variable := range controllerOf(d).Env {
		others = append(others, variable.Name)
	}
	if len(controllerOf(d).EnvFrom) > 0 {
		others = append(others, "envFrom")
	}
	for _, name := range others {
		if !slices.Contains(ignoredSettings, name) && !slices.Contains(dropped, name) {
			p.Blockers = append(p.Blockers, fmt.Sprintf("%s has the setting %s, which cannot be carried over; --drop=%[2]s goes on without it", d.Name, name))
		}
	}
	if first := &p.Replaced[0]; component(d) != Notification && scopeOf(d) != scopeOf(first) {
		p.Blockers = append(p.Blockers, fmt.Sprintf("%s watches other objects than %s does; --keep=%[1]s leaves it running", d.Name, first.Name))
	}
}

func scopeOf(d *appsv1.Deployment) [2]string {
	return [2]string{cmp.Or(valueOf(d, scopeFlags[0]), "true"), valueOf(d, scopeFlags[1])}
}

// Describe writes the plan for a person.
func (p *Plan) Describe(out io.Writer) {
	fmt.Fprintln(out, "Install Lockstep with", strings.Join(p.RunFlags, " "))
	for _, d := range p.Replaced {
		fmt.Fprintf(out, "Stop %s, and mark it so that Git does not start it again\n", d.Name)
		if component(&d) == Notification {
			fmt.Fprintln(out, "Point the Services", strings.Join(notificationServices, " and "), "at Lockstep")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Kept)) {
		fmt.Fprintf(out, "Keep %s: %s\n", name, p.Kept[name])
	}
	for _, d := range p.Resumed {
		fmt.Fprintln(out, "Start", d.Name, "again")
	}
	for _, warning := range p.Warnings {
		fmt.Fprintln(out, "Take care:", warning)
	}
	for _, blocker := range p.Blockers {
		fmt.Fprintln(out, "In the way:", blocker)
	}
}
