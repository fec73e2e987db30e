package kustomization

import (
	"context"
	"fmt"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// obstacle is a dependency that is not ready.
type obstacle struct {
	message string
	// passing is set if the dependency is on its way, and has not failed.
	passing bool
}

// dependencyObstacle returns what keeps this Kustomization waiting, or nil.
func (p *pass) dependencyObstacle(ctx context.Context) *obstacle {
	gravest := p.gravestObstacle(ctx, p.ks)
	if gravest == nil {
		return nil
	}
	if cycle := p.cycle(ctx, p.ks, sets.New[types.NamespacedName]()); cycle != nil {
		return &obstacle{message: "dependency cycle: " + strings.Join(slices.Insert(cycle, 0, p.Owner.String()), " -> ")}
	}
	return gravest
}

func (p *pass) gravestObstacle(ctx context.Context, ks *kustomizev1.Kustomization) *obstacle {
	var gravest *obstacle
	for i, key := range app.DependencyKeys(ks) {
		var found *obstacle
		switch dependency, err := p.dependency(ctx, key); {
		case apierrors.IsNotFound(err):
			found = &obstacle{message: fmt.Sprintf("dependency '%s' not found", key)}
		case err != nil:
			found = &obstacle{message: fmt.Sprintf("dependency '%s' cannot be read: %v", key, err)}
		case ks.Spec.DependsOn[i].ReadyExpr != "":
			found = p.obstacleByExpr(ctx, ks.Spec.DependsOn[i].ReadyExpr, ks, dependency)
		default:
			found = obstacleIn(dependency, app.Source(ks), p.revision)
		}
		if found != nil && (gravest == nil || gravest.passing && !found.passing) {
			gravest = found
		}
	}
	return gravest
}

// obstacleIn returns nil for a dependency that is ready.
func obstacleIn(dependency *kustomizev1.Kustomization, source snapshot.Source, revision string) *obstacle {
	if app.IsReadyFor(dependency, source, revision) {
		return nil
	}
	problem := "is not ready"
	if app.IsReady(dependency) {
		problem = "revision is not up to date"
	}
	passing := kube.Current(dependency, meta.ReadyCondition).Status != metav1.ConditionFalse && !dependency.Spec.Suspend
	return &obstacle{fmt.Sprintf("dependency '%s' %s", client.ObjectKeyFromObject(dependency), problem), passing}
}

// obstacleByExpr never calls the wait passing, since the expression may want anything.
func (p *pass) obstacleByExpr(ctx context.Context, expr string, self, dependency *kustomizev1.Kustomization) *obstacle {
	switch met, err := p.reconciler.MeetsReadyExpr(ctx, expr, self, dependency); {
	case err != nil:
		return &obstacle{message: fmt.Sprintf("dependency '%s' is not ready: readyExpr: %v", client.ObjectKeyFromObject(dependency), err)}
	case !met:
		return &obstacle{message: fmt.Sprintf("dependency '%s' is not ready according to readyExpr", client.ObjectKeyFromObject(dependency))}
	default:
		return nil
	}
}

// keysWithReadyExpr names the dependencies of which any change can matter.
func keysWithReadyExpr(ks *kustomizev1.Kustomization) (keys []types.NamespacedName) {
	for i, key := range app.DependencyKeys(ks) {
		if ks.Spec.DependsOn[i].ReadyExpr != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// cycle returns the way from a Kustomization back to the one of this pass.
func (p *pass) cycle(ctx context.Context, from *kustomizev1.Kustomization, visited sets.Set[types.NamespacedName]) []string {
	for _, key := range app.DependencyKeys(from) {
		if key == p.Owner {
			return []string{key.String()}
		}
		if visited.Has(key) {
			continue
		}
		visited.Insert(key)
		if next, err := p.dependency(ctx, key); err == nil {
			if rest := p.cycle(ctx, next, visited); rest != nil {
				return slices.Insert(rest, 0, key.String())
			}
		}
	}
	return nil
}

// dependency returns the cache's own copy, which must not be edited.
func (p *pass) dependency(ctx context.Context, key types.NamespacedName) (*kustomizev1.Kustomization, error) {
	var ks kustomizev1.Kustomization
	return &ks, p.reconciler.cache.Get(ctx, key, &ks, client.UnsafeDisableDeepCopy)
}
