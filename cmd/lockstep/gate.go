package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/overview"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

// gateTimeout is how long a Gate has to answer.
const gateTimeout = 90 * time.Second

func bindGitRepository(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "source", "", "`name` of the GitRepository (default: the only one that fits)")
	complete(cmd, "source", completeNames(overview.GitRepositoryKind))
}

// findGitRepository returns the source with a name or, without one, the only one left. Each
// preference rules out the sources that fail it, unless all do.
func findGitRepository(ctx context.Context, c client.Reader, namespace, name string, preferences ...func(*sourcev1.GitRepository) bool) (*sourcev1.GitRepository, error) {
	var list sourcev1.GitRepositoryList
	if err := c.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return nil, withInstallHint(err)
	}
	sources := slices.DeleteFunc(list.Items, func(s sourcev1.GitRepository) bool { return name != "" && s.Name != name })
	for _, prefers := range append(preferences, inspect.FollowsBranch) {
		if preferred := slices.DeleteFunc(slices.Clone(sources), func(s sourcev1.GitRepository) bool { return !prefers(&s) }); len(preferred) > 0 {
			sources = preferred
		}
	}
	var names []string
	for i := range sources {
		names = append(names, client.ObjectKeyFromObject(&sources[i]).String())
	}
	switch len(sources) {
	case 0:
		return nil, errors.New("there is no such GitRepository; `lockstep status` lists them")
	case 1:
		return &sources[0], nil
	default:
		return nil, fmt.Errorf("choose one of these with --source and --namespace: %s", strings.Join(names, ", "))
	}
}

// resolveCommit takes the beginning of a commit's name as it is, unless the clone here has all of it.
func resolveCommit(ctx context.Context, revision string) (string, error) {
	commit, err := inspect.ResolveCommit(ctx, ".", revision)
	if err != nil && commitName.MatchString(strings.ToLower(revision)) {
		return strings.ToLower(revision), nil
	}
	return commit, err
}

// askGate has a Gate admit a commit, and says what the Gate has done.
func askGate(ctx context.Context, c client.WithWatch, gate *v1alpha1.Gate, source *sourcev1.GitRepository, reason v1alpha1.AdmissionReason, commit string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gateTimeout)
	defer cancel()
	request := v1alpha1.GateRequest{ID: rand.Text(), Gate: gate.UID, Reason: reason, Commit: commit, By: whoAmI(ctx, c)}
	encoded, err := json.Marshal(request)
	if err == nil {
		err = annotating(map[string]*string{v1alpha1.GateRequestAnnotation: new(string(encoded))}).apply(ctx, c, gate)
	}
	if err != nil {
		return "", err
	}
	if err := awaitObject(ctx, c, gate, func() bool { return gate.Status.LastRequest.ID == request.ID }); err != nil {
		return "", exitError{fmt.Errorf("the Gate %s has not answered, and will act on the request when it can; is Lockstep running? %w", gate.Name, err), exitTimeout}
	}
	if refusal := gate.Status.LastRequest.Refusal; refusal != "" {
		return "", errors.New(refusal)
	}

	admission := gate.Status.Admitted
	// The Gate may have gone on to a later commit at once.
	if overrides := gate.Status.Overrides; len(overrides) > 0 && strings.HasPrefix(overrides[0].Commit, commit) {
		admission = overrides[0]
	}
	if source.Spec.Suspend {
		return inspect.DescribeAdmission(admission) + ". It goes out once the source is resumed.", nil
	}
	return fmt.Sprintf("%s. Follow it with `lockstep wait -n %s --source %s --newest --commit %.7s`.", inspect.DescribeAdmission(admission), source.Namespace, source.Name, admission.Commit), nil
}
