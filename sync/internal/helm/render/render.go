// Package render turns a chart and its values into manifests, in a child process with bounded
// time and memory. A chart can read no file and open no connection there: it gets its own files,
// and the answers to its lookups, from the parent.
package render

import (
	"context"
	"errors"
	"fmt"

	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"

	"github.com/lockstep-gitops/lockstep/internal/isolate"
	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
)

const job = "helm"

// A template reaches nothing but its own request, so one child can render many charts in turn.
var children = isolate.NewPool(job)

// A Request is all that a render depends on, besides its lookups.
type Request struct {
	Files []*archive.BufferedFile
	// Version, if set, replaces the chart's.
	Version string
	Values  Values
	// Preserved, if set, is a revision as Helm stores it, whose values lie beneath the new ones.
	Preserved            []byte
	SkipSchemaValidation bool
	// SkipCRDs leaves out the folder crds.
	SkipCRDs bool
	// SkipKubeVersion does not hold KubeVersion to the range in Chart.yaml.
	SkipKubeVersion bool

	Release      common.ReleaseOptions
	KubeVersion  common.KubeVersion
	APIVersions  []string
	PostRenderer PostRenderer
	Limits       kustomize.Limits

	// StandIns is set for a plan. Random values, times, keys and certificates are then the same in
	// every render, and the values and lookups may have [kustomize.StandInPrefix] in them.
	StandIns bool
	// LacksValues also gives a stand-in for what the chart requires and the values lack.
	LacksValues bool
}

// A PostRenderer edits what the templates yield.
type PostRenderer struct {
	Steps []Kustomization
	// Labels and Annotations go on each object after the steps.
	Labels, Annotations map[string]string
	// SkipsHooks leaves hooks as they are, and SeparatesHooks takes them through the steps apart from the rest.
	SkipsHooks, SeparatesHooks bool
}

// A Kustomization is one step of a [PostRenderer].
type Kustomization struct {
	Patches []fluxkustomize.Patch
	Images  []fluxkustomize.Image
}

// A Result is a rendered chart.
type Result struct {
	// Documents are the objects and the hooks, and CRDs the definitions in the folder crds.
	Documents, CRDs []Document
	Notes           string
	// Chart and Config are the JSON that a revision stores.
	Chart, Config []byte
}

// A Document is one object.
type Document struct {
	// Path is its template's, beginning with the chart's name.
	Path   string
	YAML   string
	IsHook bool
	// HasStandIn is set if a stand-in went into it, in whatever form.
	HasStandIn bool
}

// An Error is the fault of a chart or its values, so another try would fail too, unless the
// cluster changes.
type Error struct {
	Message string
	// Outline says where, and quotes no value.
	Outline string
	// DependsOnValues is set if a template has failed while it ran.
	DependsOnValues bool
}

func (e *Error) Error() string { return e.Message }

// A Query is the arguments of a template's call of lookup.
type Query struct{ APIVersion, Kind, Namespace, Name string }

// A Lookup answers with the JSON of an object or a list, or with nothing if there is none.
type Lookup func(context.Context, Query) ([]byte, error)

// message goes from the child to the parent, with one field set.
type message struct {
	Query   *Query
	Result  *Result
	Failure *Error
}

type answer struct {
	JSON    []byte
	Failure string
}

// Render runs the templates once.
func Render(ctx context.Context, request Request, lookup Lookup) (*Result, error) {
	limits := request.Limits.WithDefaults()
	var last message
	err := children.Run(ctx, isolate.Limits{Memory: limits.Memory, Time: limits.Time}, func(pipe isolate.Pipe) (err error) {
		last, err = answerLookups(ctx, pipe, request, lookup)
		return err
	})
	switch {
	case errors.Is(err, isolate.ErrMemory):
		return nil, limit.Errorf("--max-render-memory", "rendering the chart needs more than %s of memory", limit.Bytes(limits.Memory))
	case errors.Is(err, isolate.ErrTime):
		return nil, limit.Errorf("--max-render-time", "rendering the chart was stopped after %s", limits.Time)
	case err != nil:
		return nil, fmt.Errorf("the process that renders the chart gave no answer: %w", err)
	case last.Failure != nil:
		return nil, last.Failure
	default:
		return last.Result, nil
	}
}

func answerLookups(ctx context.Context, pipe isolate.Pipe, request Request, lookup Lookup) (message, error) {
	err := pipe.Encode(request)
	for err == nil {
		var received message
		if err := pipe.Decode(&received); err != nil || received.Query == nil {
			return received, err
		}
		var reply answer
		if reply.JSON, err = lookup(ctx, *received.Query); err != nil {
			reply.Failure = err.Error()
		}
		err = pipe.Encode(reply)
	}
	return message{}, err
}
