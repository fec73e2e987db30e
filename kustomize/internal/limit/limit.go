// Package limit carries a build's limits to the packages that enforce them.
package limit

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// ErrExceeded marks a refusal for a limit.
var ErrExceeded = errors.New("the limit is set by")

// Set is kustomize.Limits, with the defaults filled in.
type Set struct {
	FileSize    int64
	Objects     int
	Bases       int
	YAMLDepth   int
	YAMLAliases int
	Memory      int64
	Time        time.Duration
}

// Errorf says what has gone past the limit that a flag sets.
func Errorf(flag, format string, args ...any) error {
	return fmt.Errorf("%s; %w %s", fmt.Sprintf(format, args...), ErrExceeded, flag)
}

// Bytes spells a size as a flag takes it.
func Bytes(size int64) string { return resource.NewQuantity(size, resource.BinarySI).String() }
