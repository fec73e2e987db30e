package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/listwatch"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/overview"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/screen"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

type reconcileFlags struct {
	appFlags

	withSource bool
	timeout    time.Duration
}

func newReconcileCommand() *cobra.Command {
	f := reconcileFlags{timeout: 5 * time.Minute}
	cmd := &cobra.Command{
		Use:   "reconcile APP...",
		Short: "Poll an app's source, check each of its objects again, and wait for the result",
		Long: `Poll an app's source, check each of its objects again, and wait for the result. If the poll
or the app fails, exit with 2; at the timeout, exit with 3.

` + appHelp,
		Example: `  lockstep reconcile web
  lockstep reconcile HelmRelease/postgres --with-source=false`,
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	f.bind(cmd)
	cmd.Flags().BoolVar(&f.withSource, "with-source", true, "poll the source first, if you may")
	cmd.Flags().Var((*span)(&f.timeout), "timeout", "how long to wait")
	return cmd
}

func (f *reconcileFlags) run(cmd *cobra.Command, names []string) error {
	ctx, cancel := context.WithTimeout(cmd.Context(), f.timeout)
	defer cancel()
	c, err := f.cluster.client()
	if err != nil {
		return err
	}
	apps, _, err := f.find(ctx, c, names)
	request := time.Now().Format(time.RFC3339Nano)
	for _, a := range apps {
		if err == nil {
			err = f.request(ctx, c, a, request)
		}
	}
	if err == nil {
		apps, err = f.awaitApps(ctx, c, apps, func(a inspect.AppState) bool { return a.HasHandled(request) && a.Phase != inspect.Progressing })
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return exitError{fmt.Errorf("there is no result after %s; see `lockstep status %s`", f.timeout, names[0]), exitTimeout}
	} else if err != nil {
		return err
	}
	for _, a := range apps {
		if a.Phase != inspect.Healthy {
			err = exitError{errors.Join(err, fmt.Errorf("%s: %s", a.Key.Ref(), a.Message)), exitNo}
		} else {
			screen.Of(cmd.OutOrStdout()).Lines(screen.Green, "", strings.TrimSuffix(a.Key.Ref().String()+" is healthy at "+overview.Shorten(a.Running), " at "))
		}
	}
	return err
}

func (f *reconcileFlags) request(ctx context.Context, c client.WithWatch, a inspect.AppState, request string) error {
	if isSuspended(a) {
		return fmt.Errorf("%s is %s; resume it first", a.Key.Ref(), cmp.Or(a.Message, "suspended"))
	}
	if f.withSource && (a.SourceKind == sourcev1.GitRepositoryKind || a.SourceKind == sourcev1.OCIRepositoryKind) {
		var source unstructured.Unstructured
		source.SetGroupVersionKind(sourcev1.GroupVersion.WithKind(a.SourceKind))
		source.SetNamespace(a.Source.Namespace)
		source.SetName(a.Source.Name)
		// The app itself tells of a source that is missing.
		if err := reconcileNow(ctx, c, &source, request); client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
			return err
		} else if failure := failureOfSource(&source); err == nil && failure != "" {
			return exitError{fmt.Errorf("%s/%s: %s", a.SourceKind, a.Source, failure), exitNo}
		}
	}
	return annotating(map[string]*string{meta.ReconcileRequestAnnotation: &request}).apply(ctx, c, a.Object())
}

// failureOfSource is empty unless the last poll has failed.
func failureOfSource(source *unstructured.Unstructured) string {
	var read struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(source.Object, &read); err != nil {
		return err.Error()
	}
	if ready := apimeta.FindStatusCondition(read.Status.Conditions, meta.ReadyCondition); ready != nil && ready.Status == metav1.ConditionFalse {
		return ready.Message
	}
	return ""
}

// reconcileNow asks for a poll of a source or a Gate, and waits for its end. A suspended source makes none.
func reconcileNow(ctx context.Context, c client.WithWatch, obj *unstructured.Unstructured, request string) error {
	if err := annotating(map[string]*string{meta.ReconcileRequestAnnotation: &request}).apply(ctx, c, obj); err != nil {
		return err
	}
	return awaitObject(ctx, c, obj, func() bool {
		handled, _, _ := unstructured.NestedString(obj.Object, "status", "lastHandledReconcileAt")
		suspended, _, _ := unstructured.NestedBool(obj.Object, "spec", "suspend")
		// A later request, as by a webhook, does as well.
		return handled == obj.GetAnnotations()[meta.ReconcileRequestAnnotation] || suspended && obj.GetKind() != overview.GateKind.Kind
	})
}

// awaitObject reads an object until a condition holds.
func awaitObject(ctx context.Context, c client.WithWatch, obj client.Object, holds func() bool) error {
	kind, err := c.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	scope := listwatch.Scope{Kind: kind, Options: []client.ListOption{client.InNamespace(obj.GetNamespace()), client.MatchingFields{"metadata.name": obj.GetName()}}}
	return listwatch.Follow(ctx, c, []listwatch.Scope{scope}, func(ctx context.Context) (bool, time.Time, error) {
		err := c.Get(ctx, client.ObjectKeyFromObject(obj), obj)
		return err == nil && holds(), time.Time{}, err
	})
}
