package commitstatus

import (
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/cel"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/record"
)

const (
	eventAnnotationPrefix = "event.toolkit.fluxcd.io/"
	// exprTimeout ends an expression that would keep a worker from other Providers.
	exprTimeout = time.Second
)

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
func (n naming) status(ctx context.Context, v verdict, ks *kustomizev1.Kustomization, alert *notificationv1.Alert, clusterName string) (forge.Status, error) {
	id, err := n.id(ctx, v, ks, alert)
	if err != nil {
		return forge.Status{}, err
	}
	status := forge.Status{Context: id, State: v.state, Description: v.description(clusterName)}
	switch n.provider.Spec.Type {
	case notificationv1.BitbucketProvider, notificationv1.BitbucketServerProvider:
		status.Context = fmt.Sprintf("%x", sha1.Sum([]byte(id)))
		status.Name = strings.ToLower(kustomizev1.KustomizationKind + "/" + ks.Name)
		if n.provider.Spec.Type == notificationv1.BitbucketServerProvider {
			status.Name += " [" + words(v.reason) + "]"
		}
	case notificationv1.AzureDevOpsProvider:
		genre := "fluxcd"
		if summary, ok := eventMetadata(v, ks, alert)["summary"]; ok {
			genre += ":" + summary
		}
		status.Context, status.Name = genre+"/"+id, id
	}
	return status, nil
}

func (n naming) id(ctx context.Context, v verdict, ks *kustomizev1.Kustomization, alert *notificationv1.Alert) (string, error) {
	if n.expr == nil {
		uid, _, _ := strings.Cut(string(n.provider.UID), "-")
		return strings.ToLower(kustomizev1.KustomizationKind + "/" + ks.Name + "/" + uid), nil
	}
	converter := runtime.DefaultUnstructuredConverter
	event, eventErr := converter.ToUnstructured(newEvent(v, ks, alert))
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

// fluxEvent is the event in which Flux would have sent a verdict.
type fluxEvent struct {
	InvolvedObject      corev1.ObjectReference `json:"involvedObject"`
	Severity            string                 `json:"severity"`
	Timestamp           metav1.Time            `json:"timestamp"`
	Message             string                 `json:"message"`
	Reason              string                 `json:"reason"`
	Metadata            map[string]string      `json:"metadata"`
	ReportingController string                 `json:"reportingController"`
}

func newEvent(v verdict, ks *kustomizev1.Kustomization, alert *notificationv1.Alert) *fluxEvent {
	severity := "info"
	if v.state == forge.Failure {
		severity = "error"
	}
	return &fluxEvent{
		InvolvedObject: corev1.ObjectReference{
			APIVersion: kustomizev1.GroupVersion.String(), Kind: kustomizev1.KustomizationKind,
			Namespace: ks.Namespace, Name: ks.Name, UID: ks.UID, ResourceVersion: ks.ResourceVersion,
		},
		Severity: severity, Timestamp: record.Current(ks, meta.ReadyCondition).LastTransitionTime,
		Message: v.message, Reason: v.reason, Metadata: eventMetadata(v, ks, alert), ReportingController: "kustomize-controller",
	}
}

// eventMetadata merges its sources in Flux's order, the last prevailing.
func eventMetadata(v verdict, ks *kustomizev1.Kustomization, alert *notificationv1.Alert) map[string]string {
	metadata := eventAnnotations(ks)
	maps.Copy(metadata, alert.Spec.EventMetadata)
	if alert.Spec.Summary != "" {
		metadata["summary"] = alert.Spec.Summary
	}
	metadata["revision"] = v.revision
	if v.state == forge.Success {
		metadata["commit_status"] = "update"
	}
	return metadata
}

func eventAnnotations(ks *kustomizev1.Kustomization) map[string]string {
	annotations := map[string]string{}
	for key, value := range ks.Annotations {
		if name, ok := strings.CutPrefix(key, eventAnnotationPrefix); ok {
			annotations[name] = value
		}
	}
	return annotations
}
