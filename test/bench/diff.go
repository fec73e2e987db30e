package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"strings"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/scratch"
)

// diff reviews one-line commits to a fleet's repository, and needs no cluster. The first run has no
// cache. Each later one has the cache of those before it, and a commit that is new to that.
func diff(ctx context.Context, b *bench, c contender) (err error) {
	dir, err := scratch.New(os.TempDir())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Remove()) }()
	repo := &gitea.Repo{Server: b.forge, Dir: dir.Join("fleet")}
	commit := func(files gitea.Files) error {
		writeErr := repo.Write(files)
		_, initErr := repo.Git(ctx, "init")
		_, addErr := repo.Git(ctx, "add", "--all")
		_, err := repo.Git(ctx, "commit", "--message=Change")
		return cmp.Or(writeErr, initErr, addErr, err)
	}
	files := fleet()
	if err := commit(files); err != nil {
		return err
	}
	for _, edit := range []struct {
		figure, file, from, to string
		clusters               int
	}{
		{"first run", "teams/team07/prod-eu/kustomization.yaml", "1.4.0", "1.4.1", 1},
		{"warm cache", "teams/team21/staging-us/kustomization.yaml", "1.4.0", "1.4.1", 1},
		{"warm cache, a base of all clusters", "teams/team12/base/api/deployment.yaml", "256Mi", "512Mi", len(fleetClusters)},
	} {
		if err := commit(gitea.Files{edit.file: strings.Replace(files[edit.file], edit.from, edit.to, 1)}); err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, b.lockstep, "diff", "--offline", "--strict", "HEAD~1..HEAD")
		cmd.Dir, cmd.Env = repo.Dir, append(os.Environ(), "HOME="+dir.Join("home"), "XDG_CACHE_HOME="+dir.Join("cache"))
		output, err := process.Output(cmd)
		if err != nil {
			return err
		}
		if strings.Count(output, ": 1 to change\n") != edit.clusters {
			return fmt.Errorf("an edit of %s should change one object in each of %d clusters, but diff says:\n%s", edit.file, edit.clusters, output)
		}
		// These include the processes that it has waited for.
		spent := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		b.figures.add("`diff` of a line, 9 clusters and 35 teams: CPU, "+edit.figure, seconds, c.name, spent.Seconds())
	}
	return nil
}

var fleetClusters = []string{"dev-eu", "dev-us", "dev-asia", "staging-eu", "staging-us", "staging-asia", "prod-eu", "prod-us", "prod-asia"}

// fleet is a repository in which each of nine clusters has an overlay of the bases of 35 teams.
// That makes 1,929 files, 430 of them kustomizations, and about 7,000 objects.
func fleet() gitea.Files {
	files := gitea.Files{}
	add := func(templates gitea.Files, words ...string) {
		fill := strings.NewReplacer(words...)
		for name, content := range templates {
			files[fill.Replace(name)] = fill.Replace(strings.TrimPrefix(content, "\n"))
		}
	}
	add(fleetPlatform)
	for _, cluster := range fleetClusters {
		add(fleetCluster, "CLUSTER", cluster)
	}
	for i := range 35 {
		team := fmt.Sprintf("team%02d", i)
		add(fleetTeam, "TEAM", team)
		for _, service := range []string{"api", "web"} {
			add(fleetService, "TEAM", team, "SERVICE", service)
		}
		for _, cluster := range fleetClusters {
			add(fleetOverlay, "TEAM", team, "CLUSTER", cluster)
			if i%7 == 0 {
				files[path.Join("teams", team, cluster, "kustomization.yaml")] += fleetReplacement
			}
		}
	}
	return files
}

// fleetPlatform is what all clusters apply as it is.
var fleetPlatform = gitea.Files{
	"platform/kustomization.yaml": "resources: [charts.yaml, priority.yaml]\n",
	"platform/charts.yaml": `
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: charts, namespace: flux-system}
spec: {interval: 1h, url: "https://charts.example.invalid"}
`,
	"platform/priority.yaml": `
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: services}
value: 1000
`,
}

// fleetCluster is a bootstrapped cluster, with the variables of its apps.
var fleetCluster = gitea.Files{
	"clusters/CLUSTER/flux-system/kustomization.yaml": "resources: [gotk-sync.yaml]\n",
	"clusters/CLUSTER/flux-system/gotk-sync.yaml": `
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {interval: 1m, url: "https://git.example.invalid/fleet", ref: {branch: main}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: flux-system, namespace: flux-system}
spec: {interval: 10m, path: ./clusters/CLUSTER, prune: true, sourceRef: {kind: GitRepository, name: flux-system}}
`,
	"clusters/CLUSTER/platform.yaml": `
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: platform, namespace: flux-system}
spec: {interval: 10m, path: ./platform, prune: true, sourceRef: {kind: GitRepository, name: flux-system}}
`,
	"clusters/CLUSTER/settings.yaml": `
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: flux-system}
data: {domain: CLUSTER.example.invalid}
`,
}

// fleetOverlay is one team's app in one cluster.
var fleetOverlay = gitea.Files{
	"clusters/CLUSTER/teams/TEAM.yaml": `
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: TEAM, namespace: flux-system}
spec:
  interval: 10m
  path: ./teams/TEAM/CLUSTER
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
  dependsOn: [{name: platform}]
  postBuild:
    substituteFrom: [{kind: ConfigMap, name: settings}]
`,
	"teams/TEAM/CLUSTER/kustomization.yaml": `
namespace: TEAM
resources: [../base]
labels:
- pairs: {example.invalid/cluster: CLUSTER}
images:
- {name: registry.example.invalid/TEAM/api, newTag: 1.4.0}
- {name: registry.example.invalid/TEAM/web, newTag: 2.0.3}
patches:
- path: resources.yaml
configMapGenerator:
- {name: api, behavior: merge, envs: [api.env]}
`,
	"teams/TEAM/CLUSTER/api.env": "DATABASE=db.CLUSTER.example.invalid\n",
	"teams/TEAM/CLUSTER/resources.yaml": `
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  template:
    spec:
      containers:
      - name: api
        resources:
          requests: {cpu: 500m}
`,
}

// fleetReplacement is in the overlays of five teams. A build that has one needs a process of its own.
const fleetReplacement = `replacements:
- source: {kind: Service, name: api}
  targets:
  - select: {kind: Deployment, name: web}
    fieldPaths: [spec.template.metadata.labels.backend]
    options: {create: true}
`

// fleetTeam is a team's base, which has two services.
var fleetTeam = gitea.Files{
	"teams/TEAM/base/kustomization.yaml": "resources: [namespace.yaml, access.yaml, redis.yaml, api, web]\n",
	"teams/TEAM/base/namespace.yaml": `
apiVersion: v1
kind: Namespace
metadata: {name: TEAM}
`,
	"teams/TEAM/base/access.yaml": `
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: developers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: TEAM}]
`,
	"teams/TEAM/base/redis.yaml": `
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: redis}
spec:
  interval: 1h
  chart:
    spec:
      chart: redis
      version: 20.1.0
      sourceRef: {kind: HelmRepository, name: charts, namespace: flux-system}
  values:
    architecture: standalone
    master: {persistence: {size: 2Gi}}
`,
}

var fleetService = gitea.Files{
	"teams/TEAM/base/SERVICE/kustomization.yaml": `
resources: [deployment.yaml, service.yaml, ingress.yaml, account.yaml, scaling.yaml, credentials.yaml]
configMapGenerator:
- {name: SERVICE, literals: [LOG_LEVEL=info, OWNER=TEAM]}
`,
	"teams/TEAM/base/SERVICE/deployment.yaml": `
apiVersion: apps/v1
kind: Deployment
metadata: {name: SERVICE}
spec:
  selector:
    matchLabels: {app: SERVICE}
  template:
    metadata:
      labels: {app: SERVICE}
    spec:
      serviceAccountName: SERVICE
      priorityClassName: services
      securityContext: {runAsNonRoot: true}
      containers:
      - name: SERVICE
        image: registry.example.invalid/TEAM/SERVICE
        ports: [{name: http, containerPort: 8080}]
        envFrom:
        - configMapRef: {name: SERVICE}
        - secretRef: {name: SERVICE}
        readinessProbe:
          httpGet: {path: /ready, port: http}
        resources:
          requests: {cpu: 100m, memory: 256Mi}
          limits: {memory: 1Gi}
`,
	"teams/TEAM/base/SERVICE/service.yaml": `
apiVersion: v1
kind: Service
metadata: {name: SERVICE}
spec:
  selector: {app: SERVICE}
  ports: [{name: http, port: 80, targetPort: http}]
`,
	"teams/TEAM/base/SERVICE/ingress.yaml": `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: SERVICE}
spec:
  rules:
  - host: SERVICE.TEAM.${domain}
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service: {name: SERVICE, port: {name: http}}
`,
	"teams/TEAM/base/SERVICE/account.yaml": `
apiVersion: v1
kind: ServiceAccount
metadata: {name: SERVICE}
`,
	"teams/TEAM/base/SERVICE/scaling.yaml": `
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: SERVICE}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: SERVICE}
  minReplicas: 2
  maxReplicas: 10
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: SERVICE}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: SERVICE}
`,
	"teams/TEAM/base/SERVICE/credentials.yaml": `
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: SERVICE}
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: vault}
  dataFrom: [{extract: {key: TEAM/SERVICE}}]
`,
}
