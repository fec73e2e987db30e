package helm

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strconv"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/storage"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// A Supervisor makes the decisions within an action. Its methods are called from the action's goroutine.
type Supervisor interface {
	// Admit comes before each write of one of the release's objects. It returns false for one that
	// is to be left alone.
	Admit(context.Context, cluster.Ref) (bool, error)
	// MakeWay comes after that write has failed. It returns true if it has removed what was in the way.
	MakeWay(ctx context.Context, manifest *unstructured.Unstructured, refusal error) bool
	// Wrote gets the answer to that write.
	Wrote(live *unstructured.Unstructured, isNew bool)
	// AwaitHealth returns once the objects that the release has dropped are dealt with, and the
	// others are healthy or have failed.
	AwaitHealth(context.Context) error
	// AwaitDeletion returns once an uninstalled release's objects are dealt with.
	AwaitDeletion(context.Context) error
	// IsSensitive reports whether what others say of the objects may quote a secret value.
	IsSensitive() bool
}

// Options are those of any action. Each takes the ones that it has a use for.
type Options struct {
	Supervisor Supervisor
	// Tasks runs the watches of hooks.
	Tasks *kube.Tasks
	// Timeout is for each hook.
	Timeout      time.Duration
	DisableHooks bool
	MaxHistory   int

	ServerSide bool
	// Replace writes objects with PUT. It has no effect on the server side.
	Replace       bool
	TakeOwnership bool
	CleanupOnFail bool
	// ReplaceCRDs also applies the CRDs that exist.
	ReplaceCRDs     bool
	CreateNamespace bool
	KeepHistory     bool
	// OnlyTests and ExceptTests choose tests by name.
	OnlyTests, ExceptTests []string
}

// Install makes the first revision, or the first since a failed or an uninstalled one.
func (r Release) Install(ctx context.Context, c *Chart, o Options) error {
	cfg, err := r.configure(ctx, c, o)
	if err == nil {
		err = r.applyCRDs(ctx, c.CRDs, o)
	}
	if err != nil {
		return err
	}
	install := action.NewInstall(cfg)
	install.ReleaseName, install.Namespace, install.CreateNamespace, install.Replace = r.Name, r.Namespace, o.CreateNamespace, true
	install.Timeout, install.DisableHooks, install.TakeOwnership = o.Timeout, o.DisableHooks, o.TakeOwnership
	install.ServerSideApply, install.ForceConflicts = o.ServerSide, o.ServerSide
	replay, functions := c.replay()
	cfg.CustomTemplateFuncs = functions
	_, err = install.Run(replay, c.config)
	return err
}

// Upgrade makes the next revision.
func (r Release) Upgrade(ctx context.Context, c *Chart, o Options) error {
	cfg, err := r.configure(ctx, c, o)
	if err == nil {
		err = r.applyCRDs(ctx, c.CRDs, o)
	}
	if err != nil {
		return err
	}
	upgrade := action.NewUpgrade(cfg)
	upgrade.Namespace, upgrade.MaxHistory, upgrade.ResetValues = r.Namespace, o.MaxHistory, true
	upgrade.Timeout, upgrade.DisableHooks, upgrade.TakeOwnership, upgrade.CleanupOnFail = o.Timeout, o.DisableHooks, o.TakeOwnership, o.CleanupOnFail
	upgrade.ServerSideApply, upgrade.ForceConflicts, upgrade.ForceReplace = strconv.FormatBool(o.ServerSide), o.ServerSide, o.Replace && !o.ServerSide
	replay, functions := c.replay()
	cfg.CustomTemplateFuncs = functions
	_, err = upgrade.Run(r.Name, replay, c.config)
	return err
}

// Rollback makes a revision that is a copy of an earlier one.
func (r Release) Rollback(ctx context.Context, number int, o Options) error {
	cfg, err := r.configure(ctx, nil, o)
	if err != nil {
		return err
	}
	rollback := action.NewRollback(cfg)
	rollback.Version, rollback.MaxHistory = number, o.MaxHistory
	rollback.Timeout, rollback.DisableHooks, rollback.CleanupOnFail = o.Timeout, o.DisableHooks, o.CleanupOnFail
	rollback.ServerSideApply, rollback.ForceConflicts, rollback.ForceReplace = strconv.FormatBool(o.ServerSide), o.ServerSide, o.Replace && !o.ServerSide
	return rollback.Run(r.Name)
}

// Test runs the newest revision's tests.
func (r Release) Test(ctx context.Context, o Options) error {
	cfg, err := r.configure(ctx, nil, o)
	if err != nil {
		return err
	}
	test := action.NewReleaseTesting(cfg)
	test.Namespace, test.Timeout = r.Namespace, o.Timeout
	test.Filters = map[string][]string{action.IncludeNameFilter: o.OnlyTests, action.ExcludeNameFilter: o.ExceptTests}
	_, cleanUp, err := test.Run(r.Name)
	if cleanUpErr := cleanUp(); !errors.Is(cleanUpErr, err) || err == nil {
		return errors.Join(err, cleanUpErr)
	}
	return err
}

// Uninstall runs the hooks of a deletion and removes the revisions. The objects are the supervisor's to delete.
func (r Release) Uninstall(ctx context.Context, o Options) error {
	cfg, err := r.configure(ctx, nil, o)
	if err != nil {
		return err
	}
	cfg.KubeClient = hooksOnly{cfg.KubeClient}
	uninstall := action.NewUninstall(cfg)
	uninstall.Timeout, uninstall.DisableHooks, uninstall.KeepHistory = o.Timeout, o.DisableHooks, o.KeepHistory
	_, err = uninstall.Run(r.Name)
	return err
}

// configure ties all of an action's requests to a context. Helm's own way to cancel one leaves it
// running in a goroutine.
func (r Release) configure(ctx context.Context, c *Chart, o Options) (*action.Configuration, error) {
	secrets, err := r.secrets(ctx)
	if err != nil {
		return nil, err
	}
	// Helm's log would quote objects.
	cfg := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	cfg.Releases = storage.Init(signingDriver{secrets, c})
	cfg.Releases.SetLogger(slog.DiscardHandler)
	cfg.Releases.MaxHistory = o.MaxHistory
	cfg.KubeClient = newClient(ctx, r, o)
	cfg.Capabilities = common.DefaultCapabilities // No template asks.
	cfg.HookOutputFunc = func(_, _, _ string) io.Writer { return io.Discard }
	return cfg, nil
}
