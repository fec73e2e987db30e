package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

type logFlags struct {
	level    string
	encoding string
}

func (f *logFlags) bind(flags *pflag.FlagSet) {
	flags.StringVar(&f.level, "log-level", "info", "debug, info or error")
	flags.StringVar(&f.encoding, "log-encoding", "", "json or console (default: json in a pod, else console)")
}

// start sends the logs of Lockstep and its libraries to out.
func (f *logFlags) start(out io.Writer, inPod bool) error {
	// Debug stops at verbosity 1: further down, client-go logs request bodies,
	// Secrets included.
	levels := map[string]slog.Level{"trace": -1, "debug": -1, "info": slog.LevelInfo, "error": slog.LevelError}
	level, ok := levels[f.level]
	if !ok {
		return fmt.Errorf("--log-level is %q; it must be debug, info or error", f.level)
	}
	options := &slog.HandlerOptions{Level: level}

	var handler slog.Handler
	switch {
	case f.encoding == "json", f.encoding == "" && inPod:
		options.ReplaceAttr = asFluxField
		handler = slog.NewJSONHandler(out, options)
	case f.encoding == "console", f.encoding == "":
		handler = slog.NewTextHandler(out, options)
	default:
		return fmt.Errorf("--log-encoding is %q; it must be json or console", f.encoding)
	}
	logger := logr.FromSlogHandler(handler)
	log.SetLogger(logger)
	klog.SetLogger(logger)
	return nil
}

// asFluxField gives a field the name and form that `flux logs` and Flux's dashboards read.
func asFluxField(groups []string, field slog.Attr) slog.Attr {
	level, isLevel := field.Value.Any().(slog.Level)
	switch {
	case len(groups) > 0:
	case field.Key == slog.TimeKey && field.Value.Kind() == slog.KindTime:
		return slog.String("ts", field.Value.Time().UTC().Format("2006-01-02T15:04:05.000Z07:00"))
	case isLevel && level < slog.LevelInfo:
		return slog.String(field.Key, "debug")
	case isLevel:
		return slog.String(field.Key, strings.ToLower(level.String()))
	case field.Key == "err":
		field.Key = "error"
	}
	return field
}

// warningLog logs the API server's warnings, such as those of deprecated versions.
type warningLog struct{}

// HandleWarningHeaderWithContext leaves out the complaint about the form of
// Flux's finalizer, which would come for every object and which nobody can mend.
func (warningLog) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, warning string) {
	if !strings.Contains(warning, `"finalizers.fluxcd.io"`) {
		klog.FromContext(ctx).Info("The API server warns: " + warning)
	}
}
