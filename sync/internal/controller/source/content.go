package source

import (
	"context"
	"fmt"
	"path"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/opencontainers/go-digest"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

const suspendedAndEmpty = "is suspended and has no artifact"

// notReady completes a sentence that begins with the name of a failing source.
func notReady(hasArtifact bool, cause string) string {
	if hasArtifact {
		return "is not ready: " + cause
	}
	return "has no artifact: " + cause
}

func digestOf(a *meta.Artifact) digest.Digest {
	if a == nil {
		return ""
	}
	return digest.Digest(a.Digest)
}

// restore publishes the artifact in the status from disk, unless it is held already. It comes
// before any use of the network, which may hang.
func (l *loop[T]) restore(p pass[T]) {
	v := l.kind.View(p.object)
	a := *v.artifact
	if !p.trust.admits(a) {
		l.withhold(p)
		return
	}
	if p.held.is(a) {
		return
	}
	p.held = nil
	file, err := l.Disk.Open(p.owner, digestOf(a))
	if err != nil {
		return // It is pulled again.
	}
	defer file.Close()
	if restored, err := l.kind.Read(file, digestOf(a)); err == nil {
		restored.Artifact, p.held = *a.DeepCopy(), &restored
		l.publish(p.object, answer{content: p.held, generation: storedGeneration(p.object), builtFrom: v.builtFrom})
	}
}

// store puts content on disk, into the served storage and into the status, and reports whether
// it is new. Flux's artifact of the same revision does not count as another, whatever its digest.
func (l *loop[T]) store(p pass[T], c *content) (isNew bool, err error) {
	v := l.kind.View(p.object)
	last := *v.artifact
	next := &meta.Artifact{
		Revision: c.Revision, Digest: c.Digest, Size: c.Size, Metadata: c.Metadata,
		Path: path.Join(p.owner, digest.Digest(c.Digest).Encoded()), LastUpdateTime: metav1.Now(),
	}
	if isNew = !last.HasRevision(c.Revision) || p.held != nil && !c.is(last); !isNew {
		next.LastUpdateTime = last.LastUpdateTime
	}
	// An index is on disk from its download on, and no other controller reads one.
	if c.archive != nil && c != p.held {
		_, _, err = l.Disk.Write(p.owner, c.archive.Write)
	}
	if err == nil && c.archive != nil && l.Storage != nil {
		next.Path += artifact.Suffix
		if next.URL = l.Storage.URL + "/" + next.Path; !l.Storage.Has(next) {
			err = l.Storage.PutArchive(next, c.archive)
		}
	}
	if err != nil {
		return false, fmt.Errorf("%w: %w", errPacking, err)
	}
	*v.artifact, *v.artifactURL = next, next.URL
	return isNew, nil
}

// publish gives an answer to the charts of a HelmRepository, or to the apps of another kind.
func (l *loop[T]) publish(obj T, a answer) {
	key := client.ObjectKeyFromObject(obj)
	if l.name == sourcev1.HelmRepositoryKind {
		l.indexes.publish(key, indexEntry{a, obj.GetUID()})
		return
	}
	entry := snapshot.Entry{UID: obj.GetUID(), Generation: a.generation, Problem: a.problem, BuiltFrom: a.builtFrom}
	if a.content != nil && a.archive.Files != nil {
		entry.Snapshot = a.archive.Snapshot(&a.Artifact)
	} else if a.content != nil && a.problem == "" {
		entry.Problem = "has an artifact that cannot be used: its layer is not packed with tar and gzip"
	}
	l.Snapshots.Answer(l.source(key), entry)
}

// withdrawProblem is for a chart whose source is being fetched, which may be the cure.
func (l *loop[T]) withdrawProblem(obj T) {
	src := l.source(client.ObjectKeyFromObject(obj))
	if entry := l.Snapshots.Entry(src); entry.Problem != "" {
		l.Snapshots.Answer(src, snapshot.Entry{UID: entry.UID, Snapshot: entry.Snapshot})
	}
}

// miss forgets an object that is gone, and tells the apps that still name it.
func (l *loop[T]) miss(ctx context.Context, key types.NamespacedName) error {
	used, err := l.isInUse(ctx, l.source(key))
	if err != nil {
		return err
	}
	if l.release(key); used {
		l.Snapshots.Miss(l.source(key))
	} else {
		l.Snapshots.Delete(l.source(key))
	}
	return nil
}

func (l *loop[T]) forget(key types.NamespacedName) {
	l.release(key)
	l.Snapshots.Delete(l.source(key))
}

// release drops all that is kept for an object but its snapshot.
func (l *loop[T]) release(key types.NamespacedName) {
	l.memories.Forget(key)
	l.schedule.forget(key)
	l.Disk.Retain(l.folder(key), "")
	if l.name == sourcev1.HelmRepositoryKind {
		l.indexes.publish(key, indexEntry{})
	}
	if l.Storage != nil {
		_ = l.Storage.Clear(l.folder(key)) // A leftover only costs space.
	}
}
