package plan_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"testing"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/helmrelease"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/kustomization"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/chart"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

const (
	web          = "HelmRelease/shop/web"
	releaseFile  = "root/release.yaml"
	templateFile = "chart/templates/all.yaml"
	fromGit      = "chart: ./chart, reconcileStrategy: Revision, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}"

	settings  = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {size: '{{ .Values.size }}'}}\n"
	keptClaim = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {helm.sh/resource-policy: keep}}}\n"
	dataClaim = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}\n"
)

func helmRelease(chart string, spec ...string) string {
	return fmt.Sprintf("---\n{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {namespace: shop, name: web}, spec: {chart: {spec: {%s}}, %s}}\n",
		chart, cmp.Or(strings.Join(spec, ", "), "interval: 10m"))
}

func published(name, version string) string {
	return fmt.Sprintf("chart: %s, version: %s, sourceRef: {kind: HelmRepository, name: charts}", name, version)
}

func hook(name, events string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, annotations: {helm.sh/hook: %q}}}\n", name, events)
}

// shelf serves any chart in the versions 1.0.0, which has a claim, and 2.0.0. It cannot be reached for 3.0.0.
type shelf struct{ downloads int }

func (s *shelf) Chart(_ context.Context, _ *sourcev1.HelmRepository, name, version string) (*artifact.Archive, string, error) {
	s.downloads++
	template, isListed := map[string]string{"1.0.0": settings + dataClaim, "2.0.0": settings}[version]
	if version == "3.0.0" {
		return nil, "", errors.New("connection refused")
	} else if !isListed {
		return nil, "", chart.ErrNotListed
	}
	packed, err := artifact.Pack(repository{
		name + "/Chart.yaml": fmt.Sprintf("{apiVersion: v2, name: %s, version: %s}", name, version), name + "/templates/all.yaml": template,
	}.with(nil), artifact.Limits{})
	return packed, version, err
}

func (*shelf) Artifact(context.Context, *sourcev1.OCIRepository) (snapshot.Snapshot, error) {
	return snapshot.Snapshot{}, errors.ErrUnsupported
}

func asSource(content repository) fs.FS {
	contents, builder := map[string][]byte{}, files.NewTreeBuilder()
	for name, file := range content.with(nil) {
		contents[name] = file.Data
	}
	return files.NewReader(builder).WholeFS(builder.AddFiles(contents))
}

// planReleases begins with the release web of a chart in Git.
func planReleases(t *testing.T, downloads plan.Downloads, before, change repository) *plan.Plan {
	t.Helper()
	base := repository{
		releaseFile: helmRelease(fromGit), templateFile: settings, "chart/values.yaml": "size: 1", "chart/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
		"root/charts.yaml": "{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {namespace: shop, name: charts}, spec: {url: 'https://charts.invalid'}}",
	}
	maps.Copy(base, before)
	merged := maps.Clone(base)
	maps.Copy(merged, change)
	kinds := app.Kinds{kustomization.Kind{ServesReleases: true}}
	planner := plan.Planner{Kinds: kinds, Releases: helmrelease.Planned{}, Downloads: downloads, PruneGuard: decide.Strict}
	live := plan.Live{Source: snapshot.Git(types.NamespacedName{Namespace: "flux-system", Name: "flux-system"}), Apps: liveApps(t, kinds, "")}
	made, err := planner.Plan(t.Context(), live, asSource(base), asSource(merged))
	require.NoError(t, err)
	return made
}

// actions gives what Helm does, and the events of its hooks.
func actions(p *plan.Plan) string {
	var parts []string
	for _, r := range p.Releases {
		parts = append(parts, r.Describe(strings.TrimSpace))
		for _, h := range r.Hooks {
			parts = append(parts, h.Event+" "+h.Object[strings.LastIndex(h.Object, "/")+1:])
		}
	}
	return strings.Join(parts, "; ")
}

func TestAPlanShowsWhatAChartWillDo(t *testing.T) {
	const (
		upgrade, edited = "upgrade of web@1.0.0+build", "change settings " + web + "; change web root"
		crd             = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s}, spec: {group: a.b, scope: %s}}"
		sizeFrom        = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: values}, data: {values.yaml: %q}}\n"
	)
	resized, dropped := repository{releaseFile: helmRelease(fromGit, "values: {size: 2}")}, repository{releaseFile: ""}
	hooks := repository{templateFile: settings + hook("a", "pre-install,post-upgrade") + hook("b", "pre-upgrade") + hook("c", "test") + hook("d", "pre-delete")}
	first := repository{releaseFile: helmRelease(published("web", "1.0.0"))}
	at := func(name, version string, spec ...string) repository {
		return repository{releaseFile: helmRelease(published(name, version), spec...)}
	}
	with := func(spec string) repository { return repository{releaseFile: helmRelease(fromGit, spec)} }
	byVersion := strings.Replace(fromGit, "Revision", "ChartVersion", 1)
	const secrets = "{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: a}, stringData: {size: '2', other: %s}}"
	withValues := repository{releaseFile: helmRelease(fromGit, "valuesFrom: [{kind: ConfigMap, name: values}]"), "root/values.yaml": fmt.Sprintf(sizeFrom, "size: 2")}
	for name, c := range map[string]struct {
		before, change            repository
		want, actions, unfollowed string
	}{
		"values":                        {nil, resized, edited, upgrade, ""},
		"a template":                    {nil, repository{templateFile: settings + configMap("new")}, "create new " + web, upgrade, ""},
		"a ConfigMap with values":       {withValues, repository{"root/values.yaml": fmt.Sprintf(sizeFrom, "size: 3")}, "change settings " + web + "; change values root", upgrade, ""},
		"a comment among them":          {withValues, repository{"root/values.yaml": fmt.Sprintf(sizeFrom, "size: 2 # big")}, "change values root", "", ""},
		"the loss of that ConfigMap":    {withValues, repository{"root/values.yaml": ""}, "reject " + web + "; delete values root; hold 1 of root: " + web + " cannot be rendered", "", ""},
		"a post-renderer":               {nil, repository{releaseFile: helmRelease(fromGit, "commonMetadata: {labels: {a: b}}")}, edited, upgrade, ""},
		"a new release":                 {dropped, first, "create settings " + web + "; create data " + web + "; create web root", "install of web@1.0.0", ""},
		"a dropped release":             {hooks, dropped, "delete web root; delete settings " + web, "uninstall of web@1.0.0+build; pre-delete d", ""},
		"a move to a Kustomization":     {repository{templateFile: settings + configMap("x")}, repository{templateFile: settings, "root/x.yaml": configMap("x")}, "move x root " + web, upgrade, ""},
		"a clash with one":              {repository{"root/x.yaml": configMap("x")}, repository{templateFile: settings + configMap("x")}, "clash x " + web + " root", upgrade, ""},
		"a broken template":             {nil, repository{templateFile: "{{ end }}"}, "reject " + web, "", ""},
		"a version that does not exist": {first, at("web", "9.0.0"), "reject " + web + "; change web root", "", ""},
		"a server that is down":         {first, at("web", "3.0.0"), "change web root", "", web},
		"a suspended release":           {nil, repository{releaseFile: helmRelease(fromGit, "suspend: true, values: {size: 2}")}, "change web root", "", web},
		"a version that drops a claim": {
			first, at("web", "2.0.0"), "delete data " + web + "; change web root; hold 1 of " + web + ": PersistentVolumeClaim/shop/data may carry data",
			"upgrade from web@1.0.0 to web@2.0.0", "",
		},
		"another chart": {
			at("web", "2.0.0"), at("other", "2.0.0"), "recreate settings " + web + "; change web root; hold 1 of " + web + ": its release is uninstalled with all of its objects, as its chart's name changes",
			"reinstall from web@2.0.0 to other@2.0.0", "",
		},
		"another chart, in place": {at("web", "2.0.0"), at("other", "2.0.0", "upgrade: {chartNameChangeStrategy: InPlaceUpdate}"), "change web root", "upgrade from web@2.0.0 to other@2.0.0", ""},
		"another name": {
			nil, repository{releaseFile: helmRelease(fromGit, "releaseName: other")},
			"recreate settings " + web + "; change web root; hold 1 of " + web + ": its release is uninstalled with all of its objects, as its name changes", "reinstall of web@1.0.0+build", "",
		},
		"hooks":           {hooks, resized, edited, upgrade + "; pre-upgrade b; post-upgrade a", ""},
		"hooks, disabled": {hooks, repository{releaseFile: helmRelease(fromGit, "values: {size: 2}, upgrade: {disableHooks: true}, test: {enable: true}")}, edited, upgrade + "; test c", ""},
		"an edit under the same version": {
			repository{releaseFile: helmRelease(byVersion)}, repository{templateFile: configMap("new")}, "", "no new revision of web@1.0.0", "",
		},
		"CRDs are only created": {
			repository{"chart/crds/a.yaml": fmt.Sprintf(crd, "edited", "Cluster"), "chart/crds/b.yaml": fmt.Sprintf(crd, "dropped", "Cluster")},
			repository{"chart/crds/a.yaml": fmt.Sprintf(crd, "edited", "Namespaced"), "chart/crds/b.yaml": fmt.Sprintf(crd, "new", "Cluster")}, "create new " + web, upgrade, "",
		},
		"or replaced": {
			repository{"chart/crds/a.yaml": fmt.Sprintf(crd, "edited", "Cluster"), releaseFile: helmRelease(fromGit, "upgrade: {crds: CreateReplace}")},
			repository{"chart/crds/a.yaml": fmt.Sprintf(crd, "edited", "Namespaced")}, "change edited " + web, upgrade, "",
		},
		"a release of a release": {
			repository{templateFile: strings.Replace(helmRelease(published("db", "2.0.0"), "values: {size: {{ .Values.size }} }"), "name: web", "name: db", 1)}, resized,
			"change settings HelmRelease/shop/db; change db " + web + "; change web root", "upgrade of db@2.0.0; " + upgrade, "",
		},
		"only the inner one's chart": {
			repository{
				templateFile:    strings.Replace(helmRelease(strings.Replace(fromGit, "./chart", "./db", 1)), "name: web", "name: db", 1),
				"db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}", "db/templates/all.yaml": settings,
			},
			repository{"db/values.yaml": "size: 2"}, "change settings HelmRelease/shop/db", "upgrade of db@1.0.0+build", "",
		},
		"a claim that Helm keeps": {repository{templateFile: settings + keptClaim}, repository{templateFile: settings}, "abandon data " + web, upgrade, ""},
		"through a reinstall too": {
			repository{templateFile: settings + keptClaim}, with("storageNamespace: other"),
			"recreate settings " + web + "; change web root; hold 1 of " + web + ": its release is uninstalled with all of its objects, as its storage namespace changes", "reinstall of web@1.0.0+build", "",
		},
		"another folder with the same version, and values": {
			repository{releaseFile: helmRelease(byVersion)},
			repository{
				releaseFile:      helmRelease(strings.Replace(byVersion, "./chart", "./new", 1), "values: {size: 1}"),
				"new/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", "new/templates/all.yaml": settings + configMap("new"),
			},
			"change web root; create new " + web, "upgrade of web@1.0.0", "",
		},
		"CRDs that were skipped": {
			repository{"chart/crds/a.yaml": fmt.Sprintf(crd, "old", "Cluster"), releaseFile: helmRelease(fromGit, "upgrade: {crds: Skip}")}, resized, edited, upgrade, "",
		},
		"a renamed HelmRelease": {
			hooks, repository{releaseFile: strings.Replace(helmRelease(fromGit, "releaseName: web"), "name: web}", "name: new}", 1)},
			"delete web root; move settings HelmRelease/shop/new " + web + "; create new root", upgrade + "; pre-upgrade b; post-upgrade a", "",
		},
		"tests that are turned on": {hooks, with("test: {enable: true}"), "change web root", "no new revision of web@1.0.0+build; test c", ""},
		"a mended template":        {repository{templateFile: "{{ end }}"}, repository{templateFile: settings}, "", "", web},
		"a version that is gone":   {at("web", "0.1.0"), first, "change web root", "", web},
		"a resumed release":        {with("suspend: true"), with("suspend: false"), "change web root", "", web},
		"a suspended one goes":     {with("suspend: true"), dropped, "delete web root; delete settings " + web, "uninstall of web@1.0.0+build", web},
		"a spec that is not known": {with("timeout: withheld-time"), repository{templateFile: settings + dataClaim}, "", "", web},
		"a second declaration": {
			repository{"root/a.yaml": child("a"), "a/x.yaml": configMap("x")}, repository{"a/web.yaml": helmRelease(fromGit, "values: {size: 2}")}, "clash web a root", "", "",
		},
		"a Secret that is not in Git": {nil, with("valuesFrom: [{kind: Secret, name: a}]"), "change web root", upgrade, web},
		"another one": {
			with("valuesFrom: [{kind: Secret, name: a, targetPath: size}]"), with("valuesFrom: [{kind: Secret, name: b, targetPath: size}]"), "change web root", upgrade, web,
		},
		"a Secret's unused key": {
			repository{releaseFile: helmRelease(fromGit, "valuesFrom: [{kind: Secret, name: a, valuesKey: size, targetPath: size}]"), "root/a.yaml": fmt.Sprintf(secrets, "one")},
			repository{"root/a.yaml": fmt.Sprintf(secrets, "two")}, "change a root", "", "",
		},
		"a Kubernetes version that is not known here": {nil, repository{"chart/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0, kubeVersion: '>=9.0.0'}"}, "", upgrade, ""},
		"an object that only some clusters get": {
			repository{"chart/templates/monitor.yaml": `{{ if and .Values.monitor (.Capabilities.APIVersions.Has "a.b/v1") }}` + "\n" + configMap("monitor") + "{{ end }}"},
			with("values: {monitor: true}"), "change web root", upgrade, web,
		},
		"an API that is not known here": {
			repository{templateFile: settings + `{{ if and (eq (int .Values.size) 2) (not (.Capabilities.APIVersions.Has "a.b/v1")) }}{{ fail "install it" }}{{ end }}`}, resized, edited, upgrade, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			made := planReleases(t, &shelf{}, c.before, c.change)
			assert.Equal(t, c.want, words(made), "%+v", made)
			assert.Equal(t, c.actions, actions(made))
			assert.Equal(t, c.unfollowed, made.UnfollowedNames())
		})
	}
}

func TestAnUntouchedReleaseIsNotDownloaded(t *testing.T) {
	downloads := &shelf{}
	made := planReleases(t, downloads, repository{releaseFile: helmRelease(published("web", "1.0.0"))}, repository{releaseFile: helmRelease(published("web", "1.0.0"), "timeout: 1m")})
	assert.Equal(t, "change web root", words(made))
	assert.Zero(t, downloads.downloads)
}

func TestChanceAndTimeMakeNoNoise(t *testing.T) {
	const template = settings + `---
{{ $ca := genCA "ca" 365 }}{{ $leaf := genSignedCert "web" nil (list "web") 365 $ca }}
apiVersion: v1
kind: ConfigMap
metadata: {name: "noisy-{{ randAlphaNum 5 | lower }}"}
data:
  sums: {{ print $ca.Cert $leaf.Key (genPrivateKey "rsa") (htpasswd "a" "b") (encryptAES "a" "b") (randBytes 9) | sha256sum | quote }}
  others: "{{ uuidv4 }} {{ now | unixEpoch }} {{ now | date "15:04:05.000" }} {{ randInt 0 999999 }} {{ randNumeric 9 }} {{ shuffle "abcdefgh" }}"
  order: "{{ keys (dict "a" 1 "b" 2 "c" 3 "d" 4 "e" 5 "f" 6 "g" 7 "h" 8 "i" 9) }}"
`
	made := planReleases(t, nil, repository{templateFile: template}, repository{"chart/values.yaml": "size: 2"})
	require.Equal(t, "change settings "+web, words(made))
	assert.Empty(t, made.Effects[0].Unchecked, "no stand-in went into it")

	made = planReleases(t, nil, nil, repository{templateFile: template})
	require.Equal(t, "create noisy-xxxxx "+web, words(made))
	assert.Contains(t, made.Effects[0].Unchecked, "stand-in")
}

func TestAChartGetsOnlyTheShapeOfSecretValues(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: values}, stringData: {pin: '424242', values.yaml: '{auth: {password: %s, enabled: true, alice: 31337}}'}}"
	before := repository{
		releaseFile:         helmRelease(fromGit, "valuesFrom: [{kind: Secret, name: values}, {kind: Secret, name: values, valuesKey: pin, targetPath: pin}]"),
		"root/values.yaml":  fmt.Sprintf(secret, "hunter2"),
		"chart/values.yaml": "{size: 1, auth: {enabled: false, password: ''}}",
	}
	made := planReleases(t, nil, before, repository{
		"chart/values.schema.json": `{"properties": {"pin": {"type": "integer"}}}`,
		templateFile: settings + `---
{{ if .Values.auth.enabled }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: leak}, data: {all: {{ toJson .Values | quote }}, cut: {{ substr 0 6 .Values.auth.password | upper }}, alice: a}}
{{ end }}`,
	})
	require.Equal(t, "create leak "+web, words(made))
	assert.Contains(t, made.Effects[0].Diff, `{"auth":{"enabled":true,"password":"withheld-value","withheld-key-1":"withheld-value"},"pin":"withheld-value","size":1}`)
	assert.Contains(t, made.Effects[0].Diff, "cut: WITHHE")

	made = planReleases(t, nil, before, repository{"root/values.yaml": fmt.Sprintf(secret, "hunter3")})
	assert.Equal(t, "change values root", words(made))
	assert.Equal(t, web, made.UnfollowedNames())

	made = planReleases(t, nil, before, repository{templateFile: `{{ if ne (len .Values.auth.password) 7 }}{{ fail "wrong length" }}{{ end }}`})
	assert.False(t, made.Fails(), "the true value would pass")
	assert.Equal(t, web, made.UnfollowedNames())
}
