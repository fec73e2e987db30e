package report_test

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func shopChart(version, value string) charts.Chart {
	return charts.New("shop", version, charts.Files{"templates/a.yaml": sample.ConfigMap("released", value)})
}

// chartSource has the app db declare the source "other".
func chartSource(kind, spec string) rig.Files {
	return rig.Files{"db/charts.yaml": "{apiVersion: source.toolkit.fluxcd.io/v1, kind: " + kind + ", metadata: {name: other}, spec: {interval: 10m, " + spec + "}}"}
}

// withRelease adds a release of that source to the app root.
func withRelease(files rig.Files, kind, version string) rig.Files {
	files = maps.Clone(files)
	files["root/shop.yaml"] = fmt.Sprintf(`{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: shop},
spec: {interval: 10m, chart: {spec: {chart: shop, version: %q, sourceRef: {kind: %s, name: other}}}}}`, version, kind)
	return files
}

func (s *scene) indexOf(chart charts.Chart) rig.Files {
	repository := &charts.Repository{}
	repository.Add(chart)
	return chartSource("HelmRepository", fmt.Sprintf("url: %q", s.Serve(repository.ServeHTTP)))
}

func TestACommitAnswersForTheReleasesOfAChartsSourceThatItChanges(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kind, version, lastValue string
		// sources are the one at first, one that lacks the chart, and another that has it.
		sources func(*scene) [3]rig.Files
	}{
		"index": {"HelmRepository", "1.x", "two", func(s *scene) (files [3]rig.Files) {
			for i, held := range []charts.Chart{shopChart("1.0.0", "one"), charts.New("another", "1.0.0", nil), shopChart("1.1.0", "two")} {
				files[i] = s.indexOf(held)
			}
			return files
		}},
		"registry": {"HelmRepository", "1.0.0", "one", func(s *scene) (files [3]rig.Files) {
			for i, held := range []charts.Chart{shopChart("1.0.0", "one"), charts.New("another", "1.0.0", nil), shopChart("1.0.0", "one")} {
				registry := s.Registry()
				registry.PushChart(held)
				files[i] = chartSource("HelmRepository", fmt.Sprintf("type: oci, insecure: true, url: 'oci://%s/%s', secretRef: {name: %s}", registry.Host, registry.Owner, registry.Secret))
			}
			return files
		}},
		"Git": {"GitRepository", "*", "two", func(s *scene) (files [3]rig.Files) {
			repo := s.NewRepo()
			for i, held := range []charts.Chart{shopChart("1.0.0", "one"), shopChart("no version", "one"), shopChart("1.1.0", "two")} {
				repo.Push(held.Under("shop"))
				repo.Git("push", "origin", fmt.Sprint("main:charts-", i))
				files[i] = chartSource("GitRepository", fmt.Sprintf("url: %q, secretRef: {name: %s}, ref: {branch: charts-%d}", repo.URL, repo.Secret, i))
			}
			return files
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := prepare(t)
			sources := c.sources(s)
			s.family(withRelease(sources[0], c.kind, c.version))

			assert.Regexp(t, `^HelmRelease/\S+/shop: HelmChart`, s.await(s.push(sources[1]), gitea.Failure))
			s.assertVerdicts(s.commit, gitea.Failure)
			s.await(s.push(sources[2]), gitea.Success)
			assert.Equal(t, c.lastValue, s.valueOf("released"))
			s.assertVerdicts(s.commit, gitea.Success)

			// A commit that is skipped between two polls is at fault all the same.
			deletion := s.Repo().Push(nil, "db/charts.yaml")
			s.await(s.push(rig.Files{"README.md": "Shop"}), gitea.Success)
			assert.Contains(t, s.await(deletion, gitea.Failure), "not found")
			s.assertVerdicts(deletion, gitea.Failure)
			for _, status := range s.Repo().StatusHistory(s.commit) {
				assert.NotEqual(t, gitea.Failure, status.State)
			}
			s.await(s.push(sources[2]), gitea.Success)
			s.await(s.push(nil, "db/charts.yaml", "root/shop.yaml"), gitea.Success)
			s.assertVerdicts(s.commit, gitea.Success)
		})
	}
}

func TestAChangeToAChartThatAChartRefNamesIsGreenOnlyOnceItIsReleased(t *testing.T) {
	s := prepare(t)
	chart := func(template string) rig.Files {
		return charts.New("shop", "1.0.0", charts.Files{"templates/a.yaml": template}).Under("chart")
	}
	files := chart(sample.ConfigMap("released", "0"))
	files["root/shop.yaml"] = fmt.Sprintf(`{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: shop},
spec: {interval: 10m, chartRef: {kind: HelmChart, name: shop}}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmChart, metadata: {name: shop},
spec: {interval: 10m, chart: ./chart, reconcileStrategy: Revision, sourceRef: {kind: GitRepository, name: %s}}}`, source)
	s.family(files)
	for _, value := range []string{"1", "2", "3"} {
		s.await(s.push(chart("{{ fail `no` }}")), gitea.Failure)
		s.assertVerdicts(s.commit, gitea.Failure)
		s.await(s.push(chart(sample.ConfigMap("released", value))), gitea.Success)
		assert.Equal(t, value, s.valueOf("released"))
	}
}

func TestAReleaseWaitsForTheAppThatMovesItsChartsSource(t *testing.T) {
	s := prepare(t)
	s.family(withRelease(s.indexOf(shopChart("1.0.0", "one")), "HelmRepository", "1.0.0"))
	release := &helmv2.HelmRelease{ObjectMeta: s.Meta("shop")}

	s.command(0, "suspend", "db")
	s.push(withRelease(s.indexOf(shopChart("2.0.0", "two")), "HelmRepository", "2.0.0"))
	s.AwaitNotReady(release, "SourceNotReady")
	s.Reconcile(s.report)
	s.command(0, "resume", "db")
	s.await(s.commit, gitea.Success)
	s.assertVerdicts(s.commit, gitea.Success)
	assert.Equal(t, "two", s.valueOf("released"))
}

func TestANewTagOfAChartsRepositoryAndNewValuesMakeOneUpgrade(t *testing.T) {
	s := prepare(t)
	repo := s.NewRepo()
	declaring := func(version int) rig.Files {
		repo.Push(shopChart(fmt.Sprint(version, ".0.0"), "{{ .Values.version }}").Under("shop"))
		repo.Git("push", "origin", fmt.Sprint("main:refs/tags/v", version))
		files := withRelease(chartSource("GitRepository", fmt.Sprintf("url: %q, secretRef: {name: %s}, ref: {tag: v%d}", repo.URL, repo.Secret, version)), "GitRepository", "*")
		files["root/shop.yaml"] = strings.Replace(files["root/shop.yaml"], "interval: 10m", fmt.Sprintf("interval: 10m, values: {version: %d}", version), 1)
		return files
	}
	s.family(declaring(1))
	release := &helmv2.HelmRelease{ObjectMeta: s.Meta("shop")}
	for version := 2; version <= 4; version++ {
		s.await(s.push(declaring(version)), gitea.Success)
		s.Get(release)
		assert.Equal(t, version, release.Status.History.Latest().Version)
	}
}

func TestACommitThatChangesTheCredentialsOfASourceIsGreenOnlyIfTheyWork(t *testing.T) {
	t.Parallel()
	// Each gives a source with the Secret "login", and the user and password that it accepts.
	for name, serve := range map[string]func(*scene) (_ rig.Files, user, password string){
		"index": func(s *scene) (rig.Files, string, string) {
			repository := &charts.Repository{}
			repository.Add(shopChart("1.0.0", "one"))
			url := s.Serve(func(w http.ResponseWriter, request *http.Request) {
				if _, password, _ := request.BasicAuth(); password != "sesame" {
					w.WriteHeader(http.StatusUnauthorized)
					return
				}
				repository.ServeHTTP(w, request)
			})
			return chartSource("HelmRepository", fmt.Sprintf("url: %q, secretRef: {name: login}", url)), "ali", "sesame"
		},
		"registry": func(s *scene) (rig.Files, string, string) {
			registry := s.Registry()
			registry.PushChart(shopChart("1.0.0", "one"))
			spec := fmt.Sprintf("type: oci, insecure: true, url: 'oci://%s/%s', secretRef: {name: login}", registry.Host, registry.Owner)
			return chartSource("HelmRepository", spec), registry.User, registry.Token
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := prepare(t)
			files, user, password := serve(s)
			login := func(password, note string) rig.Files {
				return rig.Files{"db/login.yaml": fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {username: %q, password: %q, note: %q}}", user, password, note)}
			}
			maps.Copy(files, login(password, "first"))
			s.family(withRelease(files, "HelmRepository", "1.0.0"))

			s.await(s.push(login(password, "second")), gitea.Success)
			for _, wrong := range []string{"mistyped", "mistyped again"} {
				assert.Regexp(t, `^db: Helm(Repository|Chart)/`, s.await(s.push(login(wrong, "second")), gitea.Failure))
				s.assertVerdicts(s.commit, gitea.Failure)
			}
			s.await(s.push(login(password, "third")), gitea.Success)
			s.assertVerdicts(s.commit, gitea.Success)
			assert.Contains(t, s.await(s.push(nil, "db/login.yaml"), gitea.Failure), "login")
		})
	}
}
