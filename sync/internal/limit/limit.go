// Package limit refuses what is too large, in words that name the flag to change.
package limit

import (
	"errors"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/api/resource"
)

// ErrExceeded marks a refusal for a limit, which another try would meet again.
var ErrExceeded = errors.New("the limit is set by")

// Errorf says what has gone past the limit that a flag sets.
func Errorf(flag, format string, args ...any) error {
	return fmt.Errorf("%s; %w %s", fmt.Sprintf(format, args...), ErrExceeded, flag)
}

// Bytes spells a size as a flag takes it.
func Bytes(size int64) string { return resource.NewQuantity(size, resource.BinarySI).String() }

// Size is a number of bytes, and the flag that sets it.
type Size struct {
	Most int64
	Flag string
}

// Refuse returns the error for a subject that is larger.
func (s Size) Refuse(subject string) error {
	return Errorf(s.Flag, "%s has more than %s", subject, Bytes(s.Most))
}

// Writer passes on no more than a size.
type Writer struct {
	To      io.Writer
	Size    Size
	Subject string

	written int64
}

func (w *Writer) Write(data []byte) (int, error) {
	w.written += int64(len(data))
	if err := w.Err(); err != nil {
		return 0, err
	}
	return w.To.Write(data)
}

// Err returns the refusal, if there has been one.
func (w *Writer) Err() error {
	if w.written > w.Size.Most {
		return w.Size.Refuse(w.Subject)
	}
	return nil
}
