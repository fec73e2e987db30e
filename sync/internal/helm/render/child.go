package render

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	release "helm.sh/helm/v4/pkg/release/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/lockstep-gitops/lockstep/internal/isolate"
)

// NotesFile is the template whose output is shown to people, and not applied.
const NotesFile = "templates/NOTES.txt"

func init() { isolate.Serve(job, serve) }

func serve(pipe isolate.Pipe) error {
	var request Request
	if err := pipe.Decode(&request); err != nil {
		return err
	}
	run := renderChart
	if request.StandIns {
		run = renderWithStandIns
	}
	result, err := run(context.Background(), request, template.FuncMap{"lookup": lookupThrough(pipe)})
	if err != nil {
		return pipe.Encode(message{Failure: outlined(err)})
	}
	return pipe.Encode(message{Result: result})
}

type lookupFunc = func(apiVersion, kind, namespace, name string) (map[string]any, error)

func lookupThrough(pipe isolate.Pipe) lookupFunc {
	return func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		var reply answer
		err := pipe.Encode(message{Query: &Query{apiVersion, kind, namespace, name}})
		if err == nil {
			err = pipe.Decode(&reply)
		}
		found := map[string]any{}
		switch {
		case reply.Failure != "":
			err = errors.New(reply.Failure)
		case len(reply.JSON) > 0:
			err = utiljson.Unmarshal(reply.JSON, &found)
		}
		return found, err
	}
}

// place finds the template that an error is about. Helm names it before it quotes anything.
var place = regexp.MustCompile(`^[\w :(]*?([\w.-]+/(?:[\w.-]+/)*?(?:templates|crds)/[\w./-]*\w(?::\d+)*)`)

func outlined(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	failure := &Error{Message: strings.Join(strings.Fields(err.Error()), " "), Outline: "the chart cannot be rendered"}
	if match := place.FindStringSubmatch(failure.Message); match != nil {
		failure.Outline = match[1] + " cannot be rendered"
	}
	return failure
}

// plain is an error that can quote no value.
func plain(format string, args ...any) *Error {
	text := fmt.Sprintf(format, args...)
	return &Error{Message: text, Outline: text}
}

func renderChart(ctx context.Context, request Request, functions template.FuncMap) (*Result, error) {
	loaded, config, err := load(ctx, request)
	if err != nil {
		return nil, err
	}
	var result Result
	if !request.SkipCRDs {
		if result.CRDs, request.APIVersions, err = definitionsOf(loaded, request); err != nil {
			return nil, err
		}
	}
	capabilities := &common.Capabilities{KubeVersion: request.KubeVersion, APIVersions: request.APIVersions, HelmVersion: common.DefaultCapabilities.HelmVersion}
	// Helm's own validation would follow a $ref to a local file or to a server.
	scope, err := util.ToRenderValuesWithSchemaValidation(loaded, config, request.Release, capabilities, true)
	if err == nil && !request.SkipSchemaValidation {
		merged, _ := scope["Values"].(common.Values)
		err = validate(loaded, merged, request.StandIns)
	}
	if err != nil {
		return nil, err
	}
	files, err := engine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(ctx, loaded, scope)
	if err != nil {
		failure := outlined(err)
		failure.DependsOnValues = !strings.HasPrefix(failure.Message, "parse error") // Helm returns no typed error.
		return nil, failure
	}
	result.Notes = files[path.Join(loaded.Name(), NotesFile)]
	if result.Documents, err = request.PostRenderer.run(ctx, files, request.Limits); err != nil {
		return nil, err
	}
	if request.StandIns {
		return &result, nil // It is never stored.
	}
	if result.Chart, err = json.Marshal(loaded); err == nil {
		result.Config, err = json.Marshal(config)
	}
	return &result, err
}

// load returns the chart with only its enabled subcharts, and the values that a revision will store.
func load(ctx context.Context, request Request) (*chart.Chart, map[string]any, error) {
	loaded, err := loader.LoadFiles(request.Files)
	if err != nil {
		return nil, nil, plain("the chart cannot be loaded: %v", err)
	}
	if request.Version != "" {
		loaded.Metadata.Version = request.Version
	}
	if err := checkInstallable(loaded, request); err != nil {
		return nil, nil, err
	}
	config, err := request.Values.Merge(ctx)
	if err != nil {
		return nil, nil, err
	}
	if len(request.Preserved) > 0 {
		var last release.Release
		if err := json.Unmarshal(request.Preserved, &last); err != nil {
			return nil, nil, err
		}
		if loaded.Values, err = util.CoalesceValues(last.Chart, last.Config); err != nil {
			return nil, nil, err
		}
		config = util.CoalesceTables(config, last.Config)
	}
	return loaded, config, chartutil.ProcessDependencies(loaded, config)
}

func checkInstallable(loaded *chart.Chart, request Request) error {
	if loaded.Metadata.Type == "library" {
		return plain("%s is a library chart, which cannot be installed", loaded.Name())
	}
	if wanted, kube := loaded.Metadata.KubeVersion, request.KubeVersion; wanted != "" && !request.SkipKubeVersion && !chartutil.IsCompatibleRange(wanted, kube.String()) {
		return plain("Chart.yaml asks for kubeVersion %s, and the cluster has %s", wanted, kube.Version)
	}
	return nil
}
