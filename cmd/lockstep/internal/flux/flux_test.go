package flux

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lockstep-gitops/lockstep/sync/compat"
)

func controller(name string, args ...string) appsv1.Deployment {
	d := appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: name}}
	d.Spec.Template.Spec.Containers = []corev1.Container{{Args: append([]string{"--log-level=info", "--watch-all-namespaces"}, args...)}}
	return d
}

func TestTenancyIsCarriedOverOrStopsTheTakeOver(t *testing.T) {
	plan := decide([]appsv1.Deployment{
		controller(Source, "--default-service-account=cloud"),
		controller(Kustomize, "--default-service-account", "default", "--no-remote-bases", "--sops-age-secret=keys", "--feature-gates=ExternalArtifact=true"),
		controller(Notification, "--no-cross-namespace-refs=true"),
	}, nil, PlanOptions{})
	assert.Empty(t, plan.Blockers)
	assert.Equal(t, []string{
		"--watch-all-namespaces=true", "--default-service-account=default", "--no-remote-bases=true", "--sops-age-secret=keys",
		"--default-source-service-account=cloud", "--no-cross-namespace-refs=true",
		"--replaces=kustomize-controller,source-controller,notification-controller",
	}, plan.RunFlags)

	withKey := controller(Kustomize)
	withKey.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "SOPS_AGE_KEY", Value: "hunter2"}}
	for want, deployments := range map[string][]appsv1.Deployment{
		"--drop=AdditiveCELDependency":  {controller(Kustomize, "--feature-gates=AdditiveCELDependencyCheck=true")},
		"--drop=StrictPostBuild":        {controller(Kustomize, "--feature-gates=StrictPostBuildSubstitutions=false")},
		"--drop=SOPS_AGE_KEY":           {withKey},
		"has shards":                    {controller(Kustomize), controller(Kustomize + "-shard1")},
		"watches other objects than ku": {controller(Kustomize), controller(Source, "--watch-all-namespaces=false")},
	} {
		blockers := decide(deployments, nil, PlanOptions{}).Blockers
		require.Len(t, blockers, 1, want)
		assert.Contains(t, blockers[0], want)
		assert.NotContains(t, blockers[0], "hunter2")
	}
	assert.Empty(t, decide([]appsv1.Deployment{withKey}, nil, PlanOptions{Drop: []string{"SOPS_AGE_KEY"}}).Blockers)
}

func TestACloudIdentityIsNotLostInSilence(t *testing.T) {
	replaced := []appsv1.Deployment{controller(Kustomize), controller(Source)}
	replaced[0].Spec.Template.Spec.ServiceAccountName = "flux"
	account := func(name, annotation string) (a corev1.ServiceAccount) {
		a.Name, a.Annotations = name, map[string]string{annotation: "x"}
		return a
	}
	const role = "eks.amazonaws.com/role-arn"

	blockers := lostIdentities(replaced, []corev1.ServiceAccount{account("flux", role), account("lockstep", "other")})

	require.Len(t, blockers, 1)
	assert.Contains(t, blockers[0], "kustomize-controller has a cloud identity, and the ServiceAccount lockstep lacks the annotation "+role)
	assert.Empty(t, lostIdentities(replaced, []corev1.ServiceAccount{account("flux", role), account("lockstep", role)}))
	assert.Empty(t, lostIdentities(replaced, []corev1.ServiceAccount{account("flux", "other"), account("unrelated", role)}))
}

func TestAControllerStaysForWhatOnlyItCanDo(t *testing.T) {
	plan := decide([]appsv1.Deployment{controller(Source), controller(Kustomize), controller(Notification), controller(Watcher)},
		[]Unsupported{{compat.Finding{Lack: "spec.type pagerduty", Controller: Notification}, "Provider/a/b"}}, PlanOptions{})
	assert.Equal(t, map[string]string{Notification: "Provider/a/b needs it"}, plan.Kept)
	assert.Contains(t, plan.RunFlags, "--replaces=kustomize-controller,source-watcher,source-controller")
}

func TestSourceWatcherStaysWithItsSourcesWhereLockstepWouldDoOtherwise(t *testing.T) {
	for why, c := range map[string]struct {
		others []appsv1.Deployment
		keep   []string
	}{
		"--keep names it":           {[]appsv1.Deployment{controller(Watcher)}, []string{Watcher}},
		"helm-controller needs it":  {[]appsv1.Deployment{controller(Watcher), controller(Helm)}, []string{Helm}},
		"it has shards":             {[]appsv1.Deployment{controller(Watcher), controller(Watcher + "-shard1")}, nil},
		"watches other objects":     {[]appsv1.Deployment{controller(Watcher, "--watch-all-namespaces=false")}, nil},
		"--no-cross-namespace-refs": {[]appsv1.Deployment{controller(Watcher, "--no-cross-namespace-refs")}, nil},
		"artifact-digest-algo":      {[]appsv1.Deployment{controller(Watcher, "--artifact-digest-algo=blake3")}, nil},
	} {
		plan := decide(append(c.others, controller(Source), controller(Kustomize)), nil, PlanOptions{Keep: c.keep})
		assert.Contains(t, plan.Kept[Watcher], why)
		assert.Contains(t, plan.Kept, Source, why)
		assert.Contains(t, plan.RunFlags, "--replaces=kustomize-controller", why)
		assert.Empty(t, plan.Blockers, why)
	}
}

func TestSelectorsAreDisjointOnlyIfNoObjectCanMatchBoth(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"", ""}: false, {"", "k=a"}: false, {"k=a", "k=b"}: true, {"!k", "k=a"}: true, {"k!=a", "k=a"}: true,
		{"k notin (a,b)", "k in (b,c)"}: false, {"k=a", "j=b"}: false, {"k!=a", "k!=b"}: false, {"k,k!=a", "k"}: false, {"k>1", "k"}: false,
	} {
		a, errA := labels.Parse(pair[0])
		b, errB := labels.Parse(pair[1])
		require.NoError(t, errors.Join(errA, errB))
		assert.Equal(t, want, Disjoint(a, b), pair)
	}
}

func TestAFolderIsScannedHoweverItsFilesWereSaved(t *testing.T) {
	const provider = "- a list\n---\napiVersion: notification.toolkit.fluxcd.io/v1beta3\nkind: Provider\nmetadata: {name: pager}\nspec: {type: pagerduty}\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(provider, "\n", "\r\n"))
	require.NoError(t, err)
	files := fstest.MapFS{}
	for name, content := range map[string]string{
		"a.yaml": "\ufeff" + strings.ReplaceAll(provider, "\n", "\r"), "b.YML": wide, "c.yaml": "{{ if .Values.x }}\n: [\n---\n" + provider,
		"d.yaml":     "{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: d}, spec: {interval: '${every}'}}",
		"kms.yaml":   "kind: Secret\nmetadata: {name: s}\ndata: {a: 'ENC[AES256_GCM,x]'}\nsops: {hckms: [{key_id: x}]}",
		"aws.yaml":   "kind: Secret\nmetadata: {name: s}\ndata: {a: 'ENC[AES256_GCM,x]'}\nsops: {kms: [{arn: x}]}",
		"old.yaml":   "{apiVersion: kustomize.toolkit.fluxcd.io/v1beta2, kind: Kustomization, metadata: {name: old}}",
		"patch.yaml": "{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Provider, metadata: {name: chat}, spec: {channel: ops}}",
	} {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}

	needs, unread, err := ScanFolder(files, ".")

	require.NoError(t, err)
	var found []string
	for _, need := range needs {
		found = append(found, need.Object+": "+need.Lack)
	}
	assert.Equal(t, []string{
		"a.yaml: Provider/pager: spec.type pagerduty", "b.YML: Provider/pager: spec.type pagerduty", "c.yaml: Provider/pager: spec.type pagerduty",
		"kms.yaml: Secret/s: SOPS with only the KMS of Huawei Cloud", "old.yaml: Kustomization/old: the version v1beta2; `flux migrate` rewrites it to v1",
	}, found)
	assert.ErrorContains(t, errors.Join(unread...), "c.yaml: it is not valid YAML\nd.yaml: OCIRepository/d: ")
}
