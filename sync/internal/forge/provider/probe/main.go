// Probe lets the contract suite in test/integration/forges, which cannot import
// these packages, call a forge through a pool. It answers each JSON request on
// its input with a JSON line, until the input ends.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
)

type request struct {
	Type, Address string
	Secret        map[string]string
	Routine, Bulk bool

	Method             string
	Commit, Body, User string
	Status             forge.Status
	Number             int
	ID                 int64
	Target             forge.Target
	Required           []string
}

type answer struct {
	Error            string
	NotFound         bool
	Refused, ForGood bool
	RetryAt          time.Time

	Status   forge.Status
	Statuses map[string]forge.Status
	Checks   map[string]forge.State
	Pull     forge.PullRequest
	Pulls    []forge.PullRequest
	Comments []forge.Comment
	ID       int64
	Limit    int
	Yes      bool
}

// secret gives the current request's Secret under any name.
type secret struct {
	client.Reader

	values map[string]string
}

func (s *secret) Get(_ context.Context, _ client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	data := map[string][]byte{}
	for key, value := range s.values {
		data[key] = []byte(value)
	}
	object.(*corev1.Secret).Data = data
	return nil
}

func main() {
	if err := serve(context.Background(), json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)); !errors.Is(err, io.EOF) {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(ctx context.Context, in *json.Decoder, out *json.Encoder) error {
	secrets := &secret{}
	pool := provider.NewPool(secrets)
	for {
		var q request
		if err := in.Decode(&q); err != nil {
			return err
		}
		secrets.values = q.Secret
		a, err := call(ctx, pool, q)
		if err != nil {
			a.Error, a.NotFound = err.Error(), errors.Is(err, forge.ErrNotFound)
			a.RetryAt, _ = forge.RetryAt(err)
			if refusal, ok := errors.AsType[*forge.RefusedError](err); ok {
				a.Refused, a.ForGood = true, refusal.ForGood
			}
		}
		if err := out.Encode(a); err != nil {
			return err
		}
	}
}

func call(ctx context.Context, pool *provider.Pool, q request) (a answer, err error) {
	priority := provider.Verdict
	if q.Routine {
		priority = provider.Routine
	} else if q.Bulk {
		priority = provider.Bulk
	}
	spec := notificationv1.ProviderSpec{Type: q.Type, Address: q.Address, SecretRef: &meta.LocalObjectReference{}}
	repository, err := pool.Open(ctx, &notificationv1.Provider{Spec: spec}, priority)
	if err != nil {
		return a, err
	}
	pulls, hasPulls := repository.(forge.PullRequests)
	q.Status.Target = q.Target
	switch q.Method {
	case "Fit":
		a.Status = repository.Fit(q.Status)
	case "Post": //nolint:usestdlibvars // It is a Go method.
		err = repository.Post(ctx, q.Commit, q.Status)
	case "PostUnlessShown":
		err = (&forge.Poster{Commit: q.Commit, ReadFirst: true}).Post(ctx, repository, q.Status)
	case "Statuses":
		a.Statuses, err = repository.Statuses(ctx, q.Commit)
	case "HasPullRequests":
		a.Yes = hasPulls
	case "OpenPullRequests":
		a.Pulls, err = pulls.OpenPullRequests(ctx)
	case "PullRequest":
		a.Pull, err = pulls.PullRequest(ctx, q.Number)
	case "Comments":
		a.Comments, err = pulls.Comments(ctx, q.Number)
	case "AddComment":
		a.ID, err = pulls.AddComment(ctx, q.Number, q.Body)
	case "EditComment":
		err = pulls.EditComment(ctx, q.Number, q.ID, q.Body)
	case "CommentLimit":
		a.Limit = pulls.CommentLimit()
	case "IsMaintainer":
		a.Yes, err = pulls.IsMaintainer(ctx, q.User)
	case "Checks":
		a.Checks, err = pulls.Checks(ctx, q.Number, q.Commit, q.Required)
	default:
		err = errors.New("no method " + q.Method)
	}
	return a, err
}
