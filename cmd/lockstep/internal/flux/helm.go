package flux

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/lockstep-gitops/lockstep/sync"
)

// HelmGatesFlag is the flag of `lockstep run` that takes HelmGates.
const HelmGatesFlag = "helm-feature-gates"

// HelmGates is a flag's value, written like helm-controller's --feature-gates.
type HelmGates sync.HelmFeatures

func (g *HelmGates) byName() map[string]*bool {
	return map[string]*bool{
		"UseHelm3Defaults": &g.UseHelm3Defaults, "DisableChartDigestTracking": &g.DisableChartDigestTracking, "DefaultToRetryOnFailure": &g.DefaultToRetryOnFailure,
	}
}

// HelmGateNames returns the gates that Lockstep has.
func HelmGateNames() []string { return slices.Sorted(maps.Keys(new(HelmGates).byName())) }

// Type implements pflag.Value.
func (*HelmGates) Type() string { return "gates" }

// String lists the gates that are on.
func (g *HelmGates) String() string {
	var on []string
	for _, name := range HelmGateNames() {
		if *g.byName()[name] {
			on = append(on, name+"=true")
		}
	}
	return strings.Join(on, ",")
}

// Set implements pflag.Value.
func (g *HelmGates) Set(text string) error {
	for _, gate := range parseGates(text) {
		field := g.byName()[gate.name]
		if field == nil {
			return fmt.Errorf("%q is none of %s", gate.name, strings.Join(HelmGateNames(), ", "))
		}
		var err error
		if *field, err = strconv.ParseBool(gate.value); err != nil {
			return fmt.Errorf("expected %s=true or %[1]s=false", gate.name)
		}
	}
	return nil
}

func parseGates(text string) (gates []flag) {
	for gate := range strings.SplitSeq(text, ",") {
		if name, value, _ := strings.Cut(gate, "="); gate != "" {
			gates = append(gates, flag{strings.TrimSpace(name), strings.TrimSpace(value)})
		}
	}
	return gates
}

// Lockstep has one value of these for Kustomizations and HelmReleases. Each has its default.
var commonFlags = []flag{
	{"watch-all-namespaces", "true"}, {"watch-label-selector", ""}, {"default-service-account", ""}, {"default-kubeconfig-service-account", ""},
	{"no-cross-namespace-refs", "false"}, {"insecure-kubeconfig-exec", "false"}, {"insecure-kubeconfig-tls", "false"},
}

// ignoredHelmSettings are as ignoredSettings, or have no effect in helm-controller any more.
var ignoredHelmSettings = []string{
	"http-timeout", "watch-configs-label-selector",
	"OOMWatch", "oom-watch-interval", "oom-watch-memory-threshold", "oom-watch-max-memory-path", "oom-watch-current-memory-path",
	"DetectDrift", "CorrectDrift", "AdoptLegacyReleases",
}

// carryHelmSettings returns the gates that make Lockstep do as a helm-controller does, or why it would
// not. Ours are the flags that it gets from the other controllers.
func carryHelmSettings(d *appsv1.Deployment, ours []flag, dropped []string) (gates HelmGates, obstacle string) {
	for _, f := range commonFlags {
		if theirs := cmp.Or(valueOf(d, f.name), f.value); theirs != cmp.Or(lastValue(ours, f.name), f.value) && !slices.Contains(dropped, f.name) {
			return gates, fmt.Sprintf("its --%s differs from the other controllers', and Lockstep has one for all", f.name)
		}
	}
	var others []string
	for _, f := range flagsOf(d) {
		switch {
		case slices.Contains(dropped, f.name):
		case f.name == "feature-gates":
			others = append(others, gates.take(f.value, dropped)...)
		case slices.Contains(ours, f), f == flag{"snapshot-digest-algo", "sha256"}:
		case !slices.ContainsFunc(commonFlags, func(common flag) bool { return common.name == f.name }):
			others = append(others, f.name)
		}
	}
	if lost := lostSettings(d, others, slices.Concat(dropped, ignoredHelmSettings)); len(lost) > 0 {
		return gates, fmt.Sprintf("it has settings that cannot be carried over; --drop=%s goes on without them", strings.Join(lost, ","))
	}
	return gates, ""
}

// take sets those of helm-controller's gates that Lockstep has, and returns the others that are on.
func (g *HelmGates) take(text string, dropped []string) (others []string) {
	for _, gate := range parseGates(text) {
		isOn, _ := strconv.ParseBool(gate.value)
		switch field := g.byName()[gate.name]; {
		case slices.Contains(dropped, gate.name):
		case field != nil:
			*field = isOn
		case isOn:
			others = append(others, gate.name)
		}
	}
	return others
}
