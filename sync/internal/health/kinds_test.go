package health_test

import (
	"testing"

	"github.com/fluxcd/pkg/apis/kustomize"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

// An expectation is the verdict on an object at generation 2.
type expectation struct {
	body    string
	state   health.State
	message string
	// passesInFlux is set if kstatus calls it healthy, and Lockstep does not.
	passesInFlux bool
}

func manifestOf(apiVersion, kind, body string) string {
	return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {generation: 2}, " + body + "}"
}

func (e expectation) check(t *testing.T, verdict health.Verdict) {
	t.Helper()
	assert.Equal(t, e.state, verdict.State, verdict.Message)
	assert.Contains(t, verdict.Message, e.message)
	assert.Equal(t, e.state == health.Healthy, verdict.Message == "")
	assert.Equal(t, e.passesInFlux, verdict.PassesInFlux)
}

func checkKind(t *testing.T, apiVersion, kind string, cases map[string]expectation) {
	t.Helper()
	for name, c := range cases {
		t.Run(kind+" "+name, func(t *testing.T) { c.check(t, health.Of(parse(t, manifestOf(apiVersion, kind, c.body)))) })
	}
}

func TestConditionsCountOnlyForTheirOwnGeneration(t *testing.T) {
	const oldReady, newReady = `{type: Ready, status: "True", observedGeneration: 1}`, `{type: Ready, status: "True", observedGeneration: 2}`
	const awaited = "yet to see generation 2: the condition Ready is from generation 1"
	conditions := func(list string) string { return "status: {conditions: [" + list + "]}" }
	checkKind(t, "example.com/v1", "Widget", map[string]expectation{
		"ready now":                    {conditions(newReady), health.Healthy, "", false},
		"ready before":                 {conditions(oldReady), health.Progressing, awaited, true},
		"ready before, and synced now": {conditions(oldReady + `, {type: Synced, status: "True", observedGeneration: 2}`), health.Progressing, awaited, true},
		"ready before, and seen now":   {"status: {observedGeneration: 2, conditions: [" + oldReady + "]}", health.Progressing, awaited, true},
		"not ready before":             {conditions(`{type: Ready, status: "False", observedGeneration: 1}`), health.Progressing, awaited, false},
		"stalled before":               {conditions(`{type: Stalled, status: "True", observedGeneration: 1}`), health.Progressing, "from generation 1", false},
		"stalled before, ready now":    {conditions(`{type: Stalled, status: "True", observedGeneration: 1}, ` + newReady), health.Healthy, "", false},
		"stalled now":                  {conditions(oldReady + `, {type: Stalled, status: "True", observedGeneration: 2, message: no licence}`), health.Failed, "no licence", false},
		"programmed before":            {conditions(`{type: Programmed, status: "True", observedGeneration: 1}`), health.Progressing, "conditions are from generation 1", true},
		"initialised once":             {conditions(`{type: Initialised, status: "True", observedGeneration: 1}, {type: Up, status: "True", observedGeneration: 2}`), health.Healthy, "", false},
		"initialised once, seen now":   {`status: {observedGeneration: 2, conditions: [{type: Initialised, status: "True", observedGeneration: 1}]}`, health.Healthy, "", false},
		"ready at no generation":       {conditions(`{type: Ready, status: "True", observedGeneration: 0}`), health.Healthy, "", false},
	})
}

func TestASuspendedObjectIsAsItsControllerHasLeftIt(t *testing.T) {
	const flux, ready = "source.toolkit.fluxcd.io/v1", `{type: Ready, status: "True", observedGeneration: 1}`
	suspended := func(observed, conditions string) string {
		return "spec: {suspend: true}, status: {observedGeneration: " + observed + ", conditions: [" + conditions + "]}"
	}
	checkKind(t, flux, "HelmRepository", map[string]expectation{
		"ready before":          {suspended("2", ready), health.Healthy, "", false},
		"nobody has noticed":    {suspended("1", ready), health.Healthy, "", false},
		"not ready before":      {suspended("2", `{type: Ready, status: "False", observedGeneration: 1, message: no index}`), health.Progressing, "no index", false},
		"stalled before":        {suspended("2", `{type: Stalled, status: "True", message: bad URL}, {type: Ready, status: "False"}`), health.Failed, "bad URL", false},
		"it has never been run": {suspended("-1", ""), health.Healthy, "", false},
	})
	checkKind(t, "example.com/v1", "Widget", map[string]expectation{"of another controller": {suspended("2", ready), health.Progressing, "generation 1", true}})
}

func TestASourceThatAwaitsItsGateIsHealthy(t *testing.T) {
	unready := func(reason, generation string) string {
		return `status: {observedGeneration: -1, conditions: [{type: Ready, status: "False", reason: ` + reason + ", observedGeneration: " + generation + "}]}"
	}
	checkKind(t, "source.toolkit.fluxcd.io/v1", "GitRepository", map[string]expectation{
		"it awaits it":    {unready("AwaitingGate", "2"), health.Healthy, "", false},
		"it did before":   {unready("AwaitingGate", "1"), health.Progressing, "generation", false},
		"it cannot fetch": {unready("GitOperationFailed", "2"), health.Progressing, "GitOperationFailed", false},
	})
}

func TestAStatusIsReadInWhateverTypesItHas(t *testing.T) {
	checkKind(t, "example.com/v1", "Widget", map[string]expectation{
		"generation as a string":     {`status: {observedGeneration: "2"}`, health.Healthy, "", false},
		"old generation as a string": {`status: {observedGeneration: "1"}`, health.Progressing, "observed generation is 1", false},
		"hash as a generation":       {`status: {observedGeneration: 7d9c5b6f4}`, health.Healthy, "", false},
		"hash of digits":             {`status: {observedGeneration: "6858467455"}`, health.Healthy, "", false},
		"hash, and not ready":        {`status: {observedGeneration: 7d9c5b6f4, conditions: [{type: Ready, status: "False", reason: Cold}]}`, health.Progressing, "Ready is False (Cold)", false},
		"condition's as a string":    {`status: {conditions: [{type: Ready, status: "True", observedGeneration: "1"}]}`, health.Progressing, "from generation 1", true},
		"true as a boolean":          {`status: {conditions: [{type: Ready, status: true, reason: 200}, null]}`, health.Healthy, "", false},
		"false as a boolean":         {`status: {conditions: [{type: Ready, status: false}]}`, health.Progressing, "Ready is False", false},
		"false in lower case":        {`status: {conditions: [{type: Ready, status: "false"}]}`, health.Progressing, "Ready is False", true},
		"map of conditions":          {`status: {conditions: {Ready: {status: "True"}}}`, health.Healthy, "", false},
		"map that is not ready":      {`status: {conditions: {Ready: {status: "False", message: cold}}}`, health.Progressing, "cold", false},
		"list of words":              {`status: {conditions: [fine]}`, health.Progressing, "unreadable status", false},
		"one word":                   {`status: fine`, health.Progressing, "unreadable status", false},
	})
}

func TestAWorkloadIsHealthyOnceItsPodsHaveTheNewTemplate(t *testing.T) {
	const onDelete = "spec: {replicas: 2, updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2, "
	checkKind(t, "apps/v1", "StatefulSet", map[string]expectation{
		"with old pods": {onDelete + "replicas: 2, readyReplicas: 2, updatedReplicas: 1}", health.Progressing, "1 of 2 pods have the new template; its strategy is OnDelete", true},
		"replaced":      {onDelete + "replicas: 2, readyReplicas: 2, updatedReplicas: 2, currentRevision: a, updateRevision: b}", health.Healthy, "", false},
		"not ready":     {onDelete + "replicas: 2, readyReplicas: 1, updatedReplicas: 2}", health.Progressing, "Ready: 1/2", true},
		"shrinking":     {onDelete + "replicas: 3, readyReplicas: 3, updatedReplicas: 2}", health.Progressing, "Pending termination: 1", true},
		"new":           {"spec: {updateStrategy: {type: OnDelete}}, status: {replicas: 0}", health.Progressing, "no status yet", true},
		"not yet seen":  {"spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, updatedReplicas: 1}", health.Progressing, "generation", false},
		"partitioned": {
			"spec: {replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}}, status: {observedGeneration: 2, replicas: 2, readyReplicas: 2, updatedReplicas: 1}", health.Healthy, "", false,
		},
	})
	const daemons = onDelete + "desiredNumberScheduled: 2, currentNumberScheduled: 2, numberAvailable: 2, numberReady: 2, "
	checkKind(t, "apps/v1", "DaemonSet", map[string]expectation{
		"with old pods": {daemons + "updatedNumberScheduled: 0}", health.Progressing, "0 of 2 pods have the new template; its strategy is OnDelete", false},
		"replaced":      {daemons + "updatedNumberScheduled: 2}", health.Healthy, "", false},
	})
	const paused = `spec: {paused: true, progressDeadlineSeconds: 600}, status: {observedGeneration: 2, replicas: 1,
		conditions: [{type: Progressing, status: Unknown, reason: DeploymentPaused}], `
	checkKind(t, "apps/v1", "Deployment", map[string]expectation{
		"paused before a rollout": {paused + "availableReplicas: 1}", health.Progressing, "it is paused, and 0 of 1 pods have the new template", false},
		"paused after it":         {paused + "availableReplicas: 1, updatedReplicas: 1}", health.Healthy, "", false},
		"paused and down":         {paused + "updatedReplicas: 1}", health.Progressing, "Ready: 0/1", false},
	})
	checkKind(t, "v1", "ReplicationController", map[string]expectation{
		"down": {"status: {observedGeneration: 2, replicas: 1}", health.Progressing, "Ready: 0/1", true},
		"up":   {"status: {observedGeneration: 2, replicas: 1, availableReplicas: 1}", health.Healthy, "", false},
	})
}

func TestOtherBuiltInKinds(t *testing.T) {
	checkKind(t, "apiregistration.k8s.io/v1", "APIService", map[string]expectation{
		"without a backend": {`status: {conditions: [{type: Available, status: "False", reason: MissingEndpoints}]}`, health.Progressing, "backend is not available: MissingEndpoints", true},
		"new":               {`status: {}`, health.Progressing, "not checked yet", true},
		"available":         {`status: {conditions: [{type: Available, status: "True"}]}`, health.Healthy, "", false},
	})
	checkKind(t, "v1", "Pod", map[string]expectation{
		"failed":        {`status: {phase: Failed}`, health.Failed, "has failed", true},
		"succeeded":     {`status: {phase: Succeeded, conditions: [{type: Ready, status: "False", observedGeneration: 1}]}`, health.Healthy, "", false},
		"unschedulable": {`status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}`, health.Progressing, "scheduled", false},
	})
	checkKind(t, "v1", "PersistentVolumeClaim", map[string]expectation{
		"bound": {`status: {phase: Bound}`, health.Healthy, "", false},
		"lost":  {`status: {phase: Lost}`, health.Failed, "lost", false},
	})
	checkKind(t, "v1", "PersistentVolume", map[string]expectation{
		"released": {`status: {phase: Released}`, health.Healthy, "", false},
		"failed":   {`status: {phase: Failed}`, health.Failed, "reclaimed", true},
	})
	checkKind(t, "v1", "Service", map[string]expectation{
		"without an address": {`spec: {type: LoadBalancer, clusterIP: 10.0.0.1}, status: {}`, health.Progressing, "no address", true},
		"with one":           {`spec: {type: LoadBalancer, clusterIP: 10.0.0.1}, status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}`, health.Healthy, "", false},
		"with its own":       {`spec: {type: LoadBalancer, clusterIP: 10.0.0.1, externalIPs: [192.0.2.1]}, status: {}`, health.Healthy, "", false},
		"internal":           {`spec: {clusterIP: 10.0.0.1}, status: {}`, health.Healthy, "", false},
	})
	checkKind(t, "autoscaling/v2", "HorizontalPodAutoscaler", map[string]expectation{
		"without a target": {`status: {conditions: [{type: AbleToScale, status: "False", reason: FailedGetScale}]}`, health.Progressing, "scaleTargetRef", true},
		"without metrics":  {`status: {conditions: [{type: ScalingActive, status: "False", reason: FailedGetResourceMetric}]}`, health.Healthy, "", false},
	})
}

func TestOnlyAClaimThatNobodyUsesIsLeftToItsClass(t *testing.T) {
	for fields, class := range map[string]string{
		"spec: {storageClassName: late}":                                           "late",
		"metadata: {annotations: {volume.beta.kubernetes.io/storage-class: late}}": "late",
		"spec: {storageClassName: late, volumeName: disk}":                         "",
		"spec: {}": "",
		"spec: {storageClassName: late}, metadata: {annotations: {volume.kubernetes.io/selected-node: one}}": "",
	} {
		verdict := health.Of(parse(t, "{apiVersion: v1, kind: PersistentVolumeClaim, status: {phase: Pending}, "+fields+"}"))
		assert.Equal(t, health.Progressing, verdict.State, fields)
		assert.Equal(t, class, verdict.UnusedClaimClass, fields)
	}
}

func TestAnExpressionWaitsForALaggingStatusOnlyIfItNeedsIt(t *testing.T) {
	const lagging, awaited = "spec: {size: 1}, status: {observedGeneration: -1, phase: Up}", "needs the status of generation 2"
	type expressions = kustomize.HealthCheckExpressions
	for name, c := range map[string]struct {
		expressions
		expectation
	}{
		"always":               {expressions{Current: "true"}, expectation{lagging, health.Healthy, "", false}},
		"by the spec":          {expressions{Current: "true", Failed: "spec.size == 1"}, expectation{lagging, health.Failed, "failed", false}},
		"by the status":        {expressions{Current: "status.phase == 'Up'"}, expectation{lagging, health.Progressing, awaited, false}},
		"by what it lacks":     {expressions{Current: "!has(status.problem)"}, expectation{lagging, health.Progressing, awaited, false}},
		"failed by the status": {expressions{Current: "true", Failed: "status.phase == 'Up'"}, expectation{lagging, health.Progressing, awaited, false}},
		"as a string":          {expressions{Current: "status.phase == 'Up'"}, expectation{`status: {observedGeneration: "1", phase: Up}`, health.Progressing, awaited, true}},
		"caught up":            {expressions{Current: "status.phase == 'Up'"}, expectation{`status: {observedGeneration: 2, phase: Up}`, health.Healthy, "", false}},
	} {
		t.Run(name, func(t *testing.T) {
			rules, err := health.ParseRules([]kustomize.CustomHealthCheck{{APIVersion: "example.com/v1", Kind: "Widget", HealthCheckExpressions: c.expressions}})
			require.NoError(t, err)
			c.check(t, rules.Of(t.Context(), parse(t, manifestOf("example.com/v1", "Widget", c.body))))
		})
	}
}
