package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

type filesByName = map[string]string

func appOfSource(name, dir, kind, source string) string {
	return strings.Replace(appNamed(name, dir), "kind: GitRepository, name: fleet", "kind: "+kind+", name: "+source, 1)
}

func gitRepository(name, url, ref string) string {
	return fmt.Sprintf("---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: %s, namespace: flux-system}, spec: {url: %q, ref: {%s}}}\n", name, url, ref)
}

// outline gives each result of a diff as its subject, its effects and what it has not followed.
func outline(t *testing.T, output string) string {
	t.Helper()
	var all []inspect.Changes
	require.NoError(t, json.Unmarshal([]byte(output), &all))
	var lines []string
	for _, changes := range all {
		parts := []string{changes.Subject + ":"}
		if changes.Unapplied {
			parts = append(parts, "unapplied")
		}
		for _, c := range changes.Objects {
			parts = append(parts, c.Action+" "+c.App)
		}
		for _, u := range changes.Unfollowed {
			parts = append(parts, "unknown "+u.Name)
		}
		lines = append(lines, strings.Join(parts, " "))
	}
	return strings.Join(lines, "; ")
}

func TestDiffFindsARepositorysClustersAndItsOwnSources(t *testing.T) {
	const url = "https://git.invalid/team/fleet"
	edited := func(name string) string { return configMapNamed(name) + "data: {a: b}\n" }
	editWeb := filesByName{"web/web.yaml": edited("web")}
	bootstrapped := gitRepository("fleet", "ssh://git@git.invalid/team/fleet.git", "branch: live") + appNamed("self", "prod")
	uploaded := func(instance string) filesByName {
		return filesByName{
			"k8s/setup/instance.yaml": instance, "k8s/prod/map.yaml": configMapNamed("first"), "k8s/web/web.yaml": configMapNamed("web"),
			"k8s/prod/apps/web.yaml": appOfSource("web", "web", "OCIRepository", "flux-system"),
		}
	}
	const syncs = "{sync: {kind: OCIRepository, url: 'oci://registry.invalid/fleet', ref: latest, path: ./prod}}"
	editUploaded := filesByName{"k8s/web/web.yaml": edited("web"), "k8s/prod/map.yaml": edited("first"), "web/web.yaml": "not: [uploaded"}
	paused := filesByName{
		"prod/all.yaml": bootstrapped + appNamed("group", "group", "suspend: true") + appOfSource("web", "web", "ExternalArtifact", "parts"),
		"group/db.yaml": appOfSource("db", "db", "ExternalArtifact", "parts"),
		"prod/split.yaml": `{apiVersion: source.extensions.fluxcd.io/v1beta1, kind: ArtifactGenerator, metadata: {name: split, namespace: flux-system},
spec: {sources: [{alias: git, kind: GitRepository, name: fleet}], artifacts: [{name: parts, copy: [{from: "@git/**", to: "@artifact/"}]}]}}`,
	}
	cycle := filesByName{"group/setup.yaml": appNamed("setup", "setup"), "group/map.yaml": configMapNamed("map"), "setup/flux/group.yaml": appNamed("group", "group")}
	cases := map[string]struct {
		// An empty file in change is removed.
		before, change filesByName
		want           string
	}{
		"a FluxInstance": {
			uploaded("{apiVersion: fluxcd.controlplane.io/v1, kind: FluxInstance, metadata: {name: flux, namespace: flux-system}, spec: " + syncs + "}"),
			editUploaded, "k8s/prod: change flux-system change web",
		},
		"a FluxInstance in a HelmRelease": {
			uploaded("{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: flux}, spec: {values: {instance: " + syncs + "}}}"),
			editUploaded, "k8s/prod: change flux-system change web",
		},
		"a FluxInstance in a file of values":   {uploaded("instance: " + syncs), editUploaded, "k8s/prod: change flux-system change web"},
		"an artifact that is set up elsewhere": {uploaded("# Terraform."), filesByName{"k8s/web/web.yaml": edited("web")}, "k8s/prod/apps: change web"},
		"an artifact has a folder with the cluster's name": {
			filesByName{"clusters/prod/all.yaml": appOfSource("shop", "prod", "OCIRepository", "shop") + appNamed("web", "web")}, editWeb, "clusters/prod: change web",
		},
		"a template's empty bootstrap file": {
			filesByName{"prod/flux-system/gotk-sync.yaml": "# To come.", "prod/a/web.yaml": appNamed("web", "web"), "prod/b/db.yaml": appNamed("db", "db")},
			editWeb, "prod: change web",
		},
		"several sources are this repository": {
			filesByName{"prod/all.yaml": bootstrapped + gitRepository("twin", url, "name: refs/heads/live") + appOfSource("web", "web", "GitRepository", "twin")},
			editWeb, "prod: change web",
		},
		"another branch and another repository have the same folder": {
			filesByName{"prod/all.yaml": bootstrapped + gitRepository("old", url, "branch: old") + gitRepository("other", url+"-2", "branch: live") +
				appOfSource("a", "web", "GitRepository", "old") + appOfSource("b", "web", "GitRepository", "other")},
			editWeb, "prod:",
		},
		"another repository's tag changes": {
			filesByName{"prod/all.yaml": bootstrapped + appOfSource("a", "crds", "GitRepository", "other"), "prod/other.yaml": gitRepository("other", url+"-2", "tag: v1")},
			filesByName{"prod/other.yaml": gitRepository("other", url+"-2", "tag: v2")}, "prod: change self unknown a",
		},
		"the remote outweighs the folders": {
			filesByName{"prod/all.yaml": gitRepository("other", url+"-2", "branch: main") + gitRepository("fleet", url, "branch: main") +
				appOfSource("a", "web", "GitRepository", "other") + appOfSource("b", "db", "GitRepository", "other") + appNamed("web", "web")},
			editWeb, "prod: change web",
		},
		"apps that are left out are no clusters": {
			filesByName{
				"prod/all.yaml": bootstrapped + appNamed("apps", "apps"), "apps/kustomization.yaml": "resources: [db.yaml]", "apps/db.yaml": appNamed("db", "db"),
				"apps/off/app.yaml": appNamed("spare", "web"), ".archive/app.yaml": appNamed("old", "web"), "parts/app.yaml": appOfSource("part", "web", "ExternalArtifact", "part"),
			},
			filesByName{"web/web.yaml": edited("web"), "apps/off/app.yaml": appNamed("spare", "db")}, "prod:; apps/off: unapplied",
		},
		"an app is taken in": {
			filesByName{"prod/all.yaml": bootstrapped, "group/web.yaml": appNamed("web", "web")},
			filesByName{"prod/group.yaml": appNamed("group", "group")}, "prod: create group create self create web",
		},
		"the apps of a suspended one are no cluster": {
			filesByName{"prod/all.yaml": bootstrapped + appNamed("group", "group", "suspend: true"), "group/web.yaml": appNamed("web", "web")},
			editWeb, "prod: unknown group",
		},
		"a suspended app leads to another part of an artifact": {paused, editWeb, "prod: change web"},
		"a suspended app leads to the changed part":            {paused, filesByName{"db/db.yaml": edited("db")}, "prod: unknown group"},
		"a parent breaks, and hides nothing": {
			filesByName{"prod/all.yaml": bootstrapped + appNamed("web", "web")},
			filesByName{"prod/typo.yaml": "a: [", "web/web.yaml": edited("web")}, "prod: reject self change web",
		},
		"a broken app is mended": {
			filesByName{"prod/all.yaml": bootstrapped + appNamed("web", "web"), "web/typo.yaml": "a: ["}, filesByName{"web/typo.yaml": ""}, "prod: create web unknown web",
		},
		"a folder is applied by an app that it leads to": {cycle, filesByName{"group/map.yaml": edited("map")}, "group: change group"},
		"the spec of that app changes": {
			cycle, filesByName{"setup/flux/group.yaml": appNamed("group", "group", "force: true")}, "group: change setup unknown group",
		},
		"a cluster gets a new first folder": {
			filesByName{"group/web.yaml": appNamed("web", "web")}, filesByName{"first/group.yaml": appNamed("group", "group"), "web/web.yaml": edited("web")},
			"first: unknown first; group: change web",
		},
		"a new cluster is applied by an app that it leads to": {
			filesByName{"prod/all.yaml": bootstrapped}, cycle, "group: create group create group create setup; prod:",
		},
		"a cluster's folder is renamed": {
			filesByName{"old/web.yaml": appNamed("web", "web")}, filesByName{"old/web.yaml": "", "new/web.yaml": appNamed("web", "web")},
			"new: unknown new; old: unknown old",
		},
		"and so are its apps": {
			filesByName{"old/web.yaml": appNamed("web", "web")}, filesByName{"old/web.yaml": "", "new/shop.yaml": appNamed("shop", "web")},
			"new: unknown new; old: unknown old",
		},
		"and one of them breaks, while another was broken": {
			filesByName{"old/all.yaml": appNamed("web", "web") + appNamed("db", "db"), "db/typo.yaml": "a: ["},
			filesByName{"old/all.yaml": "", "new/all.yaml": appNamed("web", "web") + appNamed("db", "db"), "web/typo.yaml": "a: ["},
			"new: reject web unknown new; old: unknown old",
		},
		"a cluster makes way for another with apps of the same names": {
			filesByName{"old/web.yaml": appNamed("web", "web")}, filesByName{"old/web.yaml": "", "new/web.yaml": appNamed("web", "db")},
			"new: create (new) create web; old: unknown old",
		},
		"a cluster is removed": {
			filesByName{"prod/all.yaml": bootstrapped, "dev/all.yaml": appNamed("self", "dev")}, filesByName{"dev/all.yaml": ""}, "dev: unknown dev; prod:",
		},
		"a ResourceSet makes apps": {
			filesByName{"prod/all.yaml": bootstrapped, "prod/set.yaml": `{apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSet, metadata: {name: apps, namespace: shop},
spec: {resources: [{kind: Kustomization, spec: {path: "./web/<< inputs.name >>"}}]}}`},
			filesByName{"web/a/web.yaml": edited("web")}, "prod: unknown ResourceSet/shop/apps",
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			before := filesByName{"web/web.yaml": configMapNamed("web"), "db/db.yaml": configMapNamed("db")}
			maps.Copy(before, c.before)
			enterRepositoryWith(t, before)
			runGit(t, "remote", "add", "origin", "git@git.invalid:team/fleet.git")
			for name, content := range c.change {
				require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
				if save(t, name, content); content == "" {
					require.NoError(t, os.Remove(name))
				}
			}
			assert.Equal(t, c.want, outline(t, execute(t, "diff", "HEAD", "--offline", "-o", asJSON).out))
		})
	}
}

func TestARecursiveBuildRendersAChartOfTheWorkTree(t *testing.T) {
	enterFolderWith(t, filesByName{
		"prod/all.yaml": appNamed("self", "prod") + `---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: web, namespace: flux-system},
spec: {interval: 10m, chart: {spec: {chart: ./charts/web, valuesFiles: [prod.values], sourceRef: {kind: GitRepository, name: fleet}}}}}`,
		"prod.values":                    "text: hello",
		"charts/web/Chart.yaml":          "{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: part, version: 1.0.0, repository: 'file://../part'}]}",
		"charts/web/templates/map.yaml":  configMapNamed("web") + "data: {text: {{ .Values.text }} }",
		"charts/part/Chart.yaml":         "{apiVersion: v2, name: part, version: 1.0.0}",
		"charts/part/templates/map.yaml": configMapNamed("part"),
	})
	built := execute(t, "build", "--recursive", "--offline", "prod")
	require.Zero(t, built.code, built.notes)
	for _, text := range []string{`# HelmRelease "flux-system/web"`, "text: hello", "name: part"} {
		assert.Contains(t, built.out, text)
	}
}
