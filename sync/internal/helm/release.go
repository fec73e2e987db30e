// Package helm fits Helm's SDK to Lockstep. Hooks, merging, rollback and the stored revisions are
// Helm's. Rendering, waiting and deleting are Lockstep's: an action gets a chart that is rendered
// already, and asks its [Supervisor] about the rest.
package helm

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"

	"helm.sh/helm/v4/pkg/release"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// These labels are on the Secret of each revision that Lockstep makes. Other programs copy them to
// their own revisions, whose numbers then differ from the first.
const (
	numberLabel = "lockstep.gitops/revision"
	intentLabel = "lockstep.gitops/intent"
)

// An Identity says which release is meant.
type Identity struct{ Name, Namespace, StorageNamespace string }

// String gives namespace/name.
func (id Identity) String() string { return id.Namespace + "/" + id.Name }

// StorageScope is the watch that tells of changes to the release's revisions.
func (id Identity) StorageScope() cluster.Scope {
	return cluster.Scope{Ref: cluster.Ref{GVK: corev1.SchemeGroupVersion.WithKind("Secret"), Namespace: id.StorageNamespace}, Selector: "owner=helm"}
}

// SecretPrefix begins the name of each revision's Secret.
func (id Identity) SecretPrefix() string { return "sh.helm.release.v1." + id.Name + ".v" }

func (id Identity) secret(number int) cluster.Ref {
	ref := id.StorageScope().Ref
	ref.Name = id.SecretPrefix() + strconv.Itoa(number)
	return ref
}

// A Release is reached with the rights of one client.
type Release struct {
	Identity
	Client *cluster.Client
}

// A History is what the storage had of a release at one moment.
type History struct {
	// Statuses are those of all revisions, by number.
	Statuses map[int]common.Status
	// Newest is nil if there is none.
	Newest *Revision

	identity Identity
	number   int
	version  cluster.Hash
}

// History decodes only the newest revision.
func (r Release) History(ctx context.Context) (*History, error) {
	api, err := metadata.NewForConfig(r.Client.RESTConfig(ctx))
	if err != nil {
		return nil, err
	}
	selector := labels.Set{"owner": "helm", "name": r.Name}.String()
	secrets, err := api.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(r.StorageNamespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, fmt.Errorf("listing the revisions of %s: %w", r, err)
	}
	h := &History{Statuses: map[int]common.Status{}, identity: r.Identity}
	for _, secret := range secrets.Items {
		number, _ := strconv.Atoi(secret.Labels["version"]) // Helm would not find it either.
		if h.Statuses[number] = common.Status(secret.Labels["status"]); number > h.number {
			h.number, h.version = number, cluster.VersionOf(&secret)
		}
	}
	if h.number > 0 {
		h.Newest, err = r.Revision(ctx, h.number)
	}
	return h, err
}

// IsCurrent reports whether a watch of the storage vouches for a history, which may be nil.
func (h *History) IsCurrent(id Identity, watches *cluster.Watches) bool {
	if h == nil || h.identity != id {
		return false
	}
	newest, _ := watches.Lookup(id.StorageScope(), id.secret(h.number))
	_, next := watches.Lookup(id.StorageScope(), id.secret(h.number+1))
	return next == cluster.Absent && newest.Fingerprint == h.version
}

// WasDeployed reports whether a revision may have succeeded. A rollback that fails leaves the
// deployed one superseded.
func (h *History) WasDeployed() bool {
	return h.Deployed() > 0 || slices.Contains(slices.Collect(maps.Values(h.Statuses)), common.StatusSuperseded)
}

// Deployed is the number of the newest revision with that status, or zero.
func (h *History) Deployed() (newest int) {
	for number, status := range h.Statuses {
		if status == common.StatusDeployed {
			newest = max(newest, number)
		}
	}
	return newest
}

// Revision reads one.
func (r Release) Revision(ctx context.Context, number int) (*Revision, error) {
	stored, err := r.read(ctx, number)
	if err != nil {
		return nil, err
	}
	return revisionOf(stored), nil
}

// Unlock marks a pending revision as failed, so that another can follow it.
func (r Release) Unlock(ctx context.Context, number int, why string) error {
	stored, err := r.read(ctx, number)
	if err != nil || !stored.Info.Status.IsPending() {
		return err
	}
	stored.SetStatus(common.StatusFailed, why)
	secrets, err := r.secrets(ctx)
	if err != nil {
		return err
	}
	return secrets.Update(r.secret(number).Name, stored)
}

func (r Release) read(ctx context.Context, number int) (*releasev1.Release, error) {
	secrets, err := r.secrets(ctx)
	if err != nil {
		return nil, err
	}
	found, err := secrets.Get(r.secret(number).Name)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", r.secret(number), err)
	}
	stored, isKnown := found.(*releasev1.Release)
	if !isKnown || stored.Info == nil || stored.Chart == nil || stored.Chart.Metadata == nil {
		return nil, fmt.Errorf("%s has no release that Lockstep can read", r.secret(number))
	}
	return stored, nil
}

func (r Release) secrets(ctx context.Context) (*driver.Secrets, error) {
	api, err := corev1client.NewForConfig(r.Client.RESTConfig(ctx))
	if err != nil {
		return nil, err
	}
	secrets := driver.NewSecrets(listOnce{api.Secrets(r.StorageNamespace), map[string]*corev1.SecretList{}})
	secrets.SetLogger(slog.DiscardHandler)
	return secrets, nil
}

// signingDriver edits each new revision before it is stored.
type signingDriver struct {
	driver.Driver
	// chart is nil for an action that takes its chart from an earlier revision.
	chart *Chart
}

// Create implements driver.Driver.
func (d signingDriver) Create(key string, created release.Releaser) error {
	if revision, ok := created.(*releasev1.Release); ok {
		revision.Labels = maps.Collect(maps.All(revision.Labels))
		if revision.Labels[numberLabel] != strconv.Itoa(revision.Info.RollbackRevision) {
			// Only a rollback to a revision of Lockstep's inherits an intent that is true of it.
			delete(revision.Labels, intentLabel)
		}
		revision.Labels[numberLabel] = strconv.Itoa(revision.Version)
		// The Helm in Flux 2.9 drops this field, and would take the revision for another's.
		revision.Info.RollbackRevision = 0
		if d.chart != nil {
			revision.Chart, revision.Labels[intentLabel] = d.chart.stored, d.chart.intent
		}
	}
	return d.Driver.Create(key, created)
}
