package faults_test

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

const (
	root   = "root"
	source = "repo"
	// paused is a second app without a parent, which is suspended now and then. It has one object, and is not among a tree's apps.
	paused = "paused"
	// editionKey holds the number of the commit that last changed an object.
	editionKey = "example.com/edition"
	// driftKey is the same in every commit, and is there to be changed by hand.
	driftKey = "example.com/set-by"
	anyUUID  = "5b1f0c1e-7a52-4d0b-9c39-2f6d8e4a1b77"
)

type kind string

const (
	configMap     kind = "ConfigMap"
	secret        kind = "Secret"
	service       kind = "Service"
	deployment    kind = "Deployment"
	mirror        kind = "Mirror"
	peering       kind = "GCPVPCPeering"
	kustomization kind = "Kustomization"
)

var apiVersions = map[kind]string{
	configMap: "v1", secret: "v1", service: "v1", deployment: "apps/v1",
	mirror:        "kafkamanagement.instaclustr.com/v1beta1",
	peering:       "clusterresources.instaclustr.com/v1beta1",
	kustomization: "kustomize.toolkit.fluxcd.io/v1",
}

func (k kind) gvk() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(apiVersions[k], string(k))
}

func (k kind) resource() string { return strings.ToLower(string(k)) + "s" }

func (k kind) isRemote() bool { return k == mirror || k == peering }

type id struct {
	kind kind
	name string
}

func (i id) String() string { return string(i.kind) + "/" + i.name }

var pausedObject = id{configMap, paused}

func appID(name string) id { return id{kustomization, name} }

type object struct {
	owner   string
	edition int
}

type app struct {
	// rank is above that of the app's parent and dependency, so nothing waits in a circle.
	rank      int
	dependsOn string
	// wait is only for apps that never have children.
	wait bool
}

// A tree is the repository at one commit. Each app but the root is also an object of its parent.
type tree struct {
	// number counts the commits before this one.
	number  int
	objects map[id]object
	apps    map[string]app
	// broken names the app, if any, that has had a bad file since commit brokenAt.
	broken   string
	brokenAt int
	// slipped, if set, is what is wrong with that app instead, and victim the object that it happened to.
	slipped *slip
	victim  id
	// suspended names the app, if any, that is suspended by hand when this is pushed: the paused one, or its tenant.
	suspended string
}

func (t *tree) next() *tree {
	return &tree{t.number + 1, maps.Clone(t.objects), maps.Clone(t.apps), t.broken, t.brokenAt, t.slipped, t.victim, t.suspended}
}

func (t *tree) has(i id) bool {
	_, ok := t.objects[i]
	return ok
}

// ids and names are sorted, so that a seed always gives the same choices.
func (t *tree) ids(keep func(id) bool) []id {
	all := slices.SortedFunc(maps.Keys(t.objects), func(a, b id) int { return cmp.Compare(a.String(), b.String()) })
	return slices.DeleteFunc(all, func(i id) bool { return !keep(i) })
}

func (t *tree) names(keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.apps)), func(name string) bool { return !keep(name) })
}

func (t *tree) ownedBy(name string) []id {
	return t.ids(func(i id) bool { return t.objects[i].owner == name })
}

func (t *tree) parent(name string) string { return t.objects[appID(name)].owner }

// stuck reports whether the broken app may keep an app from being applied.
func (t *tree) stuck(name string) bool {
	return name != "" && (name == t.broken || t.stuck(t.parent(name)) || t.stuck(t.apps[name].dependsOn))
}

// isIdle reports whether an app may stay behind this tree.
func (t *tree) isIdle(name string) bool { return t.stuck(name) || name == paused && t.suspended != "" }

func (t *tree) files(namespace string) rig.Files {
	files := rig.Files{paused + "/release.yaml": t.releaseManifest(), paused + "/tenant.yaml": t.tenantManifest(namespace)}
	for name := range t.apps {
		// Git has no empty folders.
		files[name+"/README.md"] = name
	}
	for i := range t.objects {
		files[t.path(i)] = t.manifest(namespace, i)
	}
	if t.slipped != nil {
		t.slipped.spoil(t, t.victim, files)
	} else if t.broken != "" {
		files[t.broken+"/typo.yaml"] = fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: typo-%d\n", t.brokenAt)
	}
	return files
}

func (t *tree) path(i id) string {
	return fmt.Sprintf("%s/%s-%s.yaml", t.objects[i].owner, i.kind, i.name)
}

func (t *tree) manifest(namespace string, i id) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  annotations: {%s: '%d', %s: git}\n%s\n",
		apiVersions[i.kind], i.kind, i.name, editionKey, t.objects[i].edition, driftKey, t.body(namespace, i))
}

func (t *tree) body(namespace string, i id) string {
	switch edition := t.objects[i].edition; i.kind {
	case configMap:
		return fmt.Sprintf("data: {key-%d: value}", edition)
	case secret:
		return fmt.Sprintf("data: {key: %q}", base64.StdEncoding.EncodeToString([]byte(strconv.Itoa(edition))))
	case service:
		return fmt.Sprintf("spec: {clusterIP: None, ports: [{port: %d}]}", 1000+edition)
	case deployment:
		return fmt.Sprintf(`spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: main, image: "shop:%[2]d"}]}`, i.name, edition)
	case mirror:
		return fmt.Sprintf(`spec:
  kafkaConnectClusterId: %[1]s
  topicsRegex: %[2]s
  maxTasks: 1
  targetLatency: %[3]d
  sourceCluster: [{alias: east, managedCluster: [{sourceKafkaClusterId: %[1]s, usePrivateIps: true}]}]`, anyUUID, i.name, latency(edition))
	case peering:
		return fmt.Sprintf("spec: {cdcId: %s, peerProjectId: shop-prod, peerVpcNetworkName: %s, peerSubnets: [10.20.0.0/16]}", anyUUID, i.name)
	default:
		a, dependency := t.apps[i.name], ""
		if a.dependsOn != "" {
			dependency = "{name: " + a.dependsOn + "}"
		}
		return fmt.Sprintf(`spec:
  sourceRef: {kind: GitRepository, name: %s}
  interval: 10m
  path: ./%s
  prune: true
  targetNamespace: %s
  wait: %t
  dependsOn: [%s]`, source, i.name, namespace, a.wait, dependency)
	}
}

func latency(edition int) int { return 1000 + edition }

// A history is the commits that Lockstep may have seen, in the order of their pushes.
type history []*commit

func (h history) newest() *commit { return h[len(h)-1] }

// always reports whether something holds at a commit and at all later ones.
func (h history) always(from int, holds func(*tree) bool) bool {
	return !slices.ContainsFunc(h[from:], func(c *commit) bool { return !holds(c.tree) })
}

// kept reports whether an object has been in Git ever since a commit.
func (h history) kept(i id, from int) bool {
	return h.always(from, func(t *tree) bool { return t.has(i) })
}
