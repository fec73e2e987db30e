package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

const (
	cannotRollBackReason = "CannotRollBack"
	// protectionManager has the mark against pruning, and no other field.
	protectionManager = "lockstep-rollback"
	maxRequestText    = 200
)

var commitPrefix = regexp.MustCompile(`^[0-9a-f]{7,40}$`)

// answerRequest promotes or rolls back, if a person has asked for that since the last answer.
func (p *pass) answerRequest(ctx context.Context) {
	var request v1alpha1.GateRequest
	err := json.Unmarshal([]byte(p.gate.Annotations[v1alpha1.GateRequestAnnotation]), &request)
	request.ID, request.By = kube.Shorten(request.ID, maxRequestText), kube.Shorten(request.By, maxRequestText)
	if err != nil || request.Gate != p.gate.UID || request.ID == p.status.LastRequest.ID {
		return
	}
	kube.ReleaseWorker(ctx)
	limited, cancel := gitrepo.WithTimeout(ctx, p.source)
	defer cancel()
	switch {
	case !commitPrefix.MatchString(request.Commit):
		err = errors.New("a commit's name has 7 to 40 hexadecimal digits")
	case strings.HasPrefix(p.status.Admitted.Commit, request.Commit):
	case request.Reason == v1alpha1.Promoted:
		err = p.promote(limited, request)
	case request.Reason == v1alpha1.RolledBack:
		err = p.rollBack(limited, request)
	default:
		err = errors.New("the reason must be Promoted or RolledBack")
	}
	if p.status.LastRequest = (v1alpha1.RequestAnswer{ID: request.ID}); err != nil {
		p.status.LastRequest.Refusal = err.Error()
	}
}

// promote admits only what the branch has, so that the right to edit a Gate is no right to deploy a pull request.
func (p *pass) promote(ctx context.Context, request v1alpha1.GateRequest) error {
	walked, err := p.walk(ctx, "", maxDepth, func(commit string) bool {
		return strings.HasPrefix(commit, request.Commit) || commit == p.status.Admitted.Commit
	})
	if err != nil {
		return err
	} else if !strings.HasPrefix(walked.found, request.Commit) {
		return fmt.Errorf("%s has no commit %s after the admitted one", p.branch(), request.Commit)
	}
	gate.Admit(p.status, walked.found, v1alpha1.Promoted, request.By, time.Now())
	p.status.Followed = gate.Followed(p.source)
	return nil
}

// rollBack goes only to a commit that the cluster has had, or that the admitted one has come from.
func (p *pass) rollBack(ctx context.Context, request v1alpha1.GateRequest) error {
	if p.status.Admitted.Commit == "" {
		return errors.New("no commit is admitted yet")
	}
	isAsked := func(commit string) bool { return strings.HasPrefix(commit, request.Commit) }
	verdicts := p.verdicts()
	var to string
	if i := slices.IndexFunc(verdicts, func(v v1alpha1.CommitVerdict) bool { return isAsked(v.Commit) && !v.NotApplied }); i >= 0 {
		to = verdicts[i].Commit
	} else if walked, err := p.walk(ctx, p.status.Admitted.Commit, maxDepth, isAsked); err != nil {
		return err
	} else if to = walked.found; to == "" {
		return fmt.Errorf("%s is not among the %d commits before the admitted %s", request.Commit, maxDepth, forge.ShortCommit(p.status.Admitted.Commit))
	}
	if gate.IsUndone(p.status, to) {
		return fmt.Errorf("%s was rolled back; `lockstep promote` brings it again", forge.ShortCommit(to))
	}
	gate.RollBack(p.status, verdicts, to, request.By, time.Now())
	return nil
}

func (p *pass) verdicts() []v1alpha1.CommitVerdict {
	if p.report == nil {
		return nil
	}
	return p.report.Status.Commits
}

// rollBackIfDue returns why spec.rollback cannot do its job, if that is so.
func (p *pass) rollBackIfDue() *kube.Failure {
	if !p.gate.Spec.Rollback {
		p.status.RollbackSince = metav1.MicroTime{}
		return nil
	}
	if p.status.RollbackSince.IsZero() {
		p.status.RollbackSince = metav1.NowMicro()
	}
	if p.report == nil {
		return &kube.Failure{Reason: cannotRollBackReason, Err: fmt.Errorf("spec.rollback needs a Report for %s, to tell when a commit is red", p.source.Name)}
	}
	switch culprit, to := gate.DueRollback(p.status, &p.report.Status); {
	case culprit == "":
	case p.gate.Spec.Suspend, p.source.Spec.Suspend:
		return &kube.Failure{Reason: cannotRollBackReason, Err: fmt.Errorf("%s is red, but the Gate or its source is suspended; run `lockstep rollback`", forge.ShortCommit(culprit))}
	case to == "":
		return &kube.Failure{Reason: cannotRollBackReason, Err: fmt.Errorf("%s is red, and no commit before it is known to have been healthy", forge.ShortCommit(culprit))}
	default:
		gate.RollBack(p.status, p.verdicts(), to, "", time.Now())
	}
	return nil
}

// protect marks a Gate against pruning for as long as a rollback lasts. The older commit may lack
// the Gate, and deleting that would bring the bad commit back.
func (p *pass) protect(ctx context.Context, isProtected bool) error {
	if isProtected && cluster.OwnerOf(p.gate) == (cluster.Owner{}) {
		return nil
	}
	var marked unstructured.Unstructured
	marked.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Gate"))
	marked.SetNamespace(p.gate.Namespace)
	marked.SetName(p.gate.Name)
	marked.SetUID(p.gate.UID)
	if isProtected {
		marked.SetAnnotations(map[string]string{mark.PruneDisabled.Key: mark.PruneDisabled.Value})
	}
	return p.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(&marked), client.FieldOwner(protectionManager), client.ForceOwnership)
}
