package main

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync"
)

// maxSize is far above any use, and leaves room to reckon with a size.
const maxSize = 1 << 50

func bindRenderLimits(flags *pflag.FlagSet, l *kustomize.Limits) {
	*l = l.WithDefaults()
	flags.Var((*size)(&l.FileSize), "max-file-size", "largest file that a build reads")
	flags.Var((*count)(&l.Objects), "max-objects", "most objects in an app")
	flags.Var((*count)(&l.Bases), "max-bases", "most bases and components in a build, each counted as often as it is used")
	flags.Var((*count)(&l.YAMLDepth), "max-yaml-depth", "deepest nesting of maps and lists")
	flags.Var((*count)(&l.YAMLAliases), "max-yaml-aliases", "most nodes that the aliases of a file expand to")
	flags.Var((*size)(&l.Memory), "max-render-memory", "most memory of a build's child process")
	flags.Var((*span)(&l.Time), "max-render-time", "longest life of a build's child process")
}

func bindLimits(flags *pflag.FlagSet, l *sync.Limits) {
	*l = l.WithDefaults()
	bindRenderLimits(flags, &l.Render)
	flags.Var((*size)(&l.InventorySize), "max-inventory-size", "largest inventory of an app, with its old and new objects; etcd must be able to store it")
	flags.Var((*size)(&l.RepositorySize), "max-repository-size", "largest download from a Git repository")
	flags.Var((*size)(&l.BlobSize), "max-blob-size", "largest file in a Git repository, used or not")
	flags.Var((*count)(&l.RepositoryFiles), "max-repository-files", "most files and folders in a commit")
	flags.Var((*size)(&l.ArtifactSize), "max-artifact-size", "largest OCI artifact or artifact of another controller, packed and unpacked, and most that one ArtifactGenerator copies")
	flags.Var((*count)(&l.ArtifactFiles), "max-artifact-files", "most files and folders in such an artifact, or in a chart")
	flags.Var((*size)(&l.ChartSize), "max-chart-size", "largest Helm chart, packed and unpacked")
	flags.Var((*size)(&l.IndexSize), "max-index-size", "largest index of a Helm repository")
	flags.Var((*size)(&l.RequestSize), "max-request-size", "largest body of a webhook or an event")
	flags.Var((*count)(&l.RequestRate), "max-request-rate", "most requests a second to one Receiver, or from one sender of events")
}

// These values refuse zero, which would mean the default and not "no limit".
type (
	size  int64
	count int
	span  time.Duration
)

func (*size) Type() string     { return "size" }
func (s *size) String() string { return resource.NewQuantity(int64(*s), resource.BinarySI).String() }

func (s *size) Set(text string) error {
	quantity, err := resource.ParseQuantity(text)
	// Whoever writes 100m means megabytes, and not a tenth of a byte.
	if err != nil || strings.HasSuffix(text, "m") || quantity.CmpInt64(1) < 0 || quantity.CmpInt64(maxSize) > 0 {
		return errors.New("expected a size above zero, such as 500Ki, 64Mi or 2Gi")
	}
	*s = size(quantity.Value())
	return nil
}

func (*count) Type() string     { return "int" }
func (c *count) String() string { return strconv.Itoa(int(*c)) }

func (c *count) Set(text string) error {
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 || number > math.MaxInt32 {
		return errors.New("expected a whole number from 1 to 2147483647")
	}
	*c = count(number)
	return nil
}

func (*span) Type() string     { return "duration" }
func (s *span) String() string { return time.Duration(*s).String() }

func (s *span) Set(text string) error {
	duration, err := time.ParseDuration(text)
	if err != nil || duration <= 0 {
		return errors.New("expected a time above zero, such as 30s or 5m")
	}
	*s = span(duration)
	return nil
}
