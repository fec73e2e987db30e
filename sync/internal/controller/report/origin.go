package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

const (
	noOriginReason = "NoOrigin"
	// maxQuoted bounds what a message repeats of an annotation.
	maxQuoted = 200
)

// judgeOrigin is judge for an OCIRepository, whose artifacts name the commits. It returns why there
// is no commit to judge.
func (p *pass) judgeOrigin(ctx context.Context) (*kube.Failure, error) {
	src := sourceOf(p.report)
	var source sourcev1.OCIRepository
	err := errors.New("the cluster does not serve OCIRepositories, or Lockstep may not list them")
	if p.HasOCIRepositories {
		err = p.Cache.Get(ctx, src.NamespacedName, &source)
	}
	if err != nil {
		abandon(p.status, "the source is gone")
		return &kube.Failure{Reason: gitrepo.UnavailableReason, Err: fmt.Errorf("spec.sourceRef: %w", err)}, ctx.Err()
	}
	if source.Status.Artifact == nil {
		return &kube.Failure{Reason: gitrepo.UnavailableReason, Err: fmt.Errorf("spec.sourceRef: %s has no artifact", src)}, nil
	}
	p.originURL = source.Status.Artifact.Metadata[snapshot.OriginURLKey]
	failure := checkOrigin(source.Status.Artifact.Revision, source.Status.Artifact.Metadata[snapshot.OriginRevisionKey])

	entry := p.Snapshots.Entry(src)
	if entry.Problem != "" {
		failure = &kube.Failure{Reason: gitrepo.UnavailableReason, Err: fmt.Errorf("spec.sourceRef: %s is not ready", src)}
	}
	if entry.UID != source.UID || entry.Files == nil {
		return failure, nil
	}
	apps, err := p.Apps.List(ctx)
	if err != nil {
		return nil, err
	}
	// An artifact without an origin is judged under its digest, since it may replace a commit's change.
	commit := cmp.Or(snapshot.OriginCommit(entry.OriginRevision), entry.Revision[strings.LastIndex(entry.Revision, "@")+1:])
	sources := []followedSource{{Source: src, revision: entry.Revision}}
	s := survey{Options: p.Options, namespace: p.report.Namespace, sources: sources, commit: commit, now: time.Now()}.of(apps)
	s.frozenCharts = p.findFrozenCharts(ctx, s.own)
	p.followArtifact(ctx, s, entry.Snapshot)
	noteTip(p.status, v1alpha1.Refusal{})
	p.assessCurrent(ctx, s, entry.Since)
	return failure, nil
}

// namesNoCommit is true of the digest that stands for an artifact without an origin.
func namesNoCommit(commit string) bool { return strings.Contains(commit, ":") }

func checkOrigin(revision, originRevision string) *kube.Failure {
	if snapshot.OriginCommit(originRevision) != "" {
		return nil
	}
	cause := "it has no annotation " + snapshot.OriginRevisionKey
	if originRevision != "" {
		cause = fmt.Sprintf("its annotation %s is %q", snapshot.OriginRevisionKey, kube.Shorten(originRevision, maxQuoted))
	}
	return &kube.Failure{Reason: noOriginReason, Err: fmt.Errorf("the artifact %s names no commit: %s; push it with a revision such as main@sha1:<40 digits>", revision, cause)}
}

// withOrigin adds where an artifact says that it comes from to a forge's refusal of its commit. That
// is all that the address is used for: statuses go to the Provider's repository alone.
func withOrigin(refusal error, originURL string) error {
	// The address of a pipeline's clone often has a token in it.
	origin, err := url.Parse(originURL)
	if err != nil || origin.Host == "" {
		return refusal
	}
	return fmt.Errorf("%w; the Provider must be for the artifact's origin, which is %s", refusal, kube.Shorten(origin.Host+origin.EscapedPath(), maxQuoted))
}
