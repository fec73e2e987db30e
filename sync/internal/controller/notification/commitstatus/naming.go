package commitstatus

import (
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"strings"
	"time"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/fluxcd/pkg/runtime/cel"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
)

// exprTimeout ends an expression that would keep a worker from other Providers.
const exprTimeout = time.Second

// naming gives a Provider's statuses the names that Flux gives them, which is what
// pipelines and branch rules wait for.
type naming struct {
	provider *notificationv1.Provider
	expr     *cel.Expression // nil without spec.commitStatusExpr
}

func newNaming(provider *notificationv1.Provider) (naming, error) {
	if provider.Spec.CommitStatusExpr == "" {
		return naming{provider: provider}, nil
	}
	expr, err := cel.NewExpression(provider.Spec.CommitStatusExpr, cel.WithCompile(), cel.WithStructVariables("event", "alert", "provider"))
	return naming{provider, expr}, err
}

// status returns a verdict as it is posted for one Alert.
func (n naming) status(ctx context.Context, v verdict, a *app.App, alert *notificationv1.Alert, clusterName string) (forge.Status, error) {
	id, err := n.id(ctx, v, a, alert)
	if err != nil {
		return forge.Status{}, err
	}
	status := forge.Status{Context: id, State: v.state, Headline: v.headline(clusterName), Description: v.description(clusterName)}
	switch n.provider.Spec.Type {
	case notificationv1.BitbucketProvider, notificationv1.BitbucketServerProvider:
		status.Context = fmt.Sprintf("%x", sha1.Sum([]byte(id)))
		status.Name = strings.ToLower(a.Kind + "/" + a.Name)
		if n.provider.Spec.Type == notificationv1.BitbucketServerProvider {
			status.Name += " [" + words(v.reason) + "]"
		}
	case notificationv1.AzureDevOpsProvider:
		genre := "fluxcd"
		if summary, ok := v.event(a).ForAlert(alert).Metadata["summary"]; ok {
			genre += ":" + summary
		}
		status.Context, status.Name = genre+"/"+id, id
	}
	return status, nil
}

func (n naming) id(ctx context.Context, v verdict, a *app.App, alert *notificationv1.Alert) (string, error) {
	if n.expr == nil {
		uid, _, _ := strings.Cut(string(n.provider.UID), "-")
		return strings.ToLower(a.Kind + "/" + a.Name + "/" + uid), nil
	}
	converter := runtime.DefaultUnstructuredConverter
	event, eventErr := converter.ToUnstructured(v.event(a).ForAlert(alert))
	alertFields, alertErr := converter.ToUnstructured(alert)
	providerFields, providerErr := converter.ToUnstructured(n.provider)
	if err := errors.Join(eventErr, alertErr, providerErr); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, exprTimeout)
	defer cancel()
	id, err := n.expr.EvaluateString(ctx, map[string]any{"event": event, "alert": alertFields, "provider": providerFields})
	if err == nil && strings.TrimSpace(id) == "" {
		err = errors.New("the result is empty")
	}
	return id, err
}
