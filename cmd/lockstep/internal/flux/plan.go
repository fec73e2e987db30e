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
	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/deployment"
	"github.com/lockstep-gitops/lockstep/sync/compat"
)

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
	if need, err := findHelmElsewhere(ctx, c, namespace); err != nil {
		return nil, err
	} else if need.Lack != "" {
		needs = append(needs, need)
	}
	plan := decide(deployments.Items, needs, opts)
	if len(plan.Replaced) == 0 || component(&plan.Replaced[0]) != Kustomize {
		return nil, fmt.Errorf("namespace %s has no kustomize-controller to replace; without Flux, use `lockstep install`", namespace)
	}
	var accounts corev1.ServiceAccountList
	if err := c.List(ctx, &accounts, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	if !slices.Contains(opts.Drop, cloudIdentity) {
		plan.Blockers = append(plan.Blockers, lostIdentities(plan.Replaced, accounts.Items)...)
	}
	return plan, nil
}

// findHelmElsewhere returns a need for source-controller if a helm-controller may run that a take-over
// in this namespace does not stop.
func findHelmElsewhere(ctx context.Context, c client.Client, namespace string) (Unsupported, error) {
	need := Unsupported{Finding: compat.Finding{Lack: "tarballs of charts", Controller: Source}}
	var all appsv1.DeploymentList
	if err := c.List(ctx, &all, partOfFlux); err != nil {
		return Unsupported{}, err
	}
	found := slices.DeleteFunc(all.Items, func(d appsv1.Deployment) bool { return component(&d) != Helm })
	for _, d := range found {
		if d.Namespace != namespace && deployment.HasReplicas(&d) {
			need.Object = d.Namespace + "/" + d.Name
			return need, nil
		}
	}
	definition, err := readReleaseDefinition(ctx, c)
	if definition == nil || !IsForeign(definition) || slices.ContainsFunc(found, func(d appsv1.Deployment) bool { return d.Namespace == namespace }) {
		return Unsupported{}, err
	}
	releases, err := listPreferred(ctx, c, helmv2.GroupVersion.WithKind(helmv2.HelmReleaseKind).GroupKind(), client.Limit(1))
	if len(releases) == 0 {
		return Unsupported{}, err
	}
	need.Object = "whichever helm-controller serves " + ssautils.FmtUnstructured(&releases[0])
	return need, nil
}

func decide(deployments []appsv1.Deployment, needs []Unsupported, opts PlanOptions) *Plan {
	kept := map[string]string{}
	for _, name := range opts.Keep {
		kept[name] = "--keep names it"
	}
	var blockers []string
	for _, need := range slices.Backward(needs) {
		if need.Controller == "" {
			blockers = append(blockers, fmt.Sprintf("%s uses %s", need.Object, need.Lack))
		} else {
			kept[need.Controller] = need.Object + " needs it"
		}
	}
	// As long as helm-controller stays, the plan for the others says which flags Lockstep gets.
	var gates HelmGates
	switch helm := deploymentsOf(deployments, Helm); {
	case len(helm) == 0 || kept[Helm] != "":
	case len(helm) > 1:
		kept[Helm] = "it has shards"
	default:
		others := arrange(deployments, map[string]string{Helm: "undecided", Watcher: "undecided", Notification: kept[Notification]}, opts.Drop)
		var obstacle string
		if gates, obstacle = carryHelmSettings(&helm[0], parseFlags(others.RunFlags), opts.Drop); obstacle != "" {
			kept[Helm] = obstacle
		}
	}
	if why := whyWatcherStays(deployments, kept, opts.Drop); why != "" {
		kept[Watcher] = cmp.Or(kept[Watcher], why)
	}
	p := arrange(deployments, kept, opts.Drop)
	if p.Blockers = append(blockers, p.Blockers...); includes(p.Replaced, Helm) && gates != (HelmGates{}) {
		p.RunFlags = append(p.RunFlags, flag{HelmGatesFlag, gates.String()}.String())
	}
	return p
}

// whyWatcherStays is empty if there is no source-watcher, or Lockstep can take its place.
func whyWatcherStays(deployments []appsv1.Deployment, kept map[string]string, dropped []string) string {
	watchers, first := deploymentsOf(deployments, Watcher), deploymentsOf(deployments, Kustomize)
	switch {
	case len(watchers) == 0 || len(first) == 0:
		return ""
	case len(watchers) > 1:
		return "it has shards"
	case kept[Helm] != "" && len(deploymentsOf(deployments, Helm)) > 0:
		return Helm + " needs it"
	case scopeOf(&watchers[0]) != scopeOf(&first[0]):
		return "it watches other objects than " + Kustomize + " does"
	case isConfined(&watchers[0]) != isConfined(&first[0]) && !slices.Contains(dropped, noCrossNamespaceRefs):
		return "it differs from " + Kustomize + " in --" + noCrossNamespaceRefs
	}
	trial := Plan{Replaced: first}
	trial.translateFlags(&watchers[0], dropped)
	return cmp.Or(trial.Blockers...)
}

const noCrossNamespaceRefs = "no-cross-namespace-refs"

func isConfined(d *appsv1.Deployment) bool { return valueOf(d, noCrossNamespaceRefs) == "true" }

func deploymentsOf(deployments []appsv1.Deployment, controller string) []appsv1.Deployment {
	return slices.DeleteFunc(slices.Clone(deployments), func(d appsv1.Deployment) bool { return component(&d) != controller })
}

// arrange replaces each controller that has no reason to stay.
func arrange(deployments []appsv1.Deployment, kept map[string]string, dropped []string) *Plan {
	p := &Plan{Kept: kept}
	for _, d := range deployments {
		if name := component(&d); (name == Helm || name == Watcher) && kept[name] != "" && (deployment.HasReplicas(&d) || isAdopted(&d)) {
			p.Kept[Source] = cmp.Or(p.Kept[Source], d.Name+" needs it")
		}
	}
	var names []string
	for _, name := range takeOverOrder {
		found := deploymentsOf(deployments, name)
		if len(found) == 0 || p.Kept[name] != "" {
			p.Resumed = append(p.Resumed, slices.DeleteFunc(found, func(d appsv1.Deployment) bool { return !isAdopted(&d) })...)
			continue
		}
		if len(found) > 1 {
			p.Blockers = append(p.Blockers, name+" has shards; give each its own Lockstep, as the page on switching says")
		}
		if p.Replaced, names = append(p.Replaced, found[0]), append(names, found[0].Name); name != Helm {
			p.translateFlags(&found[0], dropped)
		}
	}
	if sortForHandBack(p.Resumed); len(p.Replaced) > 0 {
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
	if valueOf(d, "default-service-account") != "" {
		found = append(found, "outside this namespace, no object gets Lockstep's own cloud identity or the keys of --sops-age-secret; in Flux they may")
	}
	return found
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
