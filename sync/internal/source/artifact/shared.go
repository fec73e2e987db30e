package artifact

import (
	"runtime"
	"sync"
	"weak"

	"golang.org/x/sync/singleflight"
)

// Shared lets all who want the same thing have one copy, made once. It keeps a value only for as
// long as somebody else does, so it needs no bound. The zero value is ready for use.
type Shared[T any] struct {
	values sync.Map // Of weak.Pointer[T], by key.
	making singleflight.Group
}

// Get returns the value of a key, and calls create if there is none. Nobody may edit the value.
func (s *Shared[T]) Get(key string, create func() (*T, error)) (*T, error) {
	result, err, _ := s.making.Do(key, func() (any, error) {
		known, _ := s.values.Load(key)
		pointer, _ := known.(weak.Pointer[T])
		if value := pointer.Value(); value != nil {
			return value, nil
		}
		value, err := create()
		if err == nil {
			pointer = weak.Make(value)
			s.values.Store(key, pointer)
			runtime.AddCleanup(value, func(dead weak.Pointer[T]) { s.values.CompareAndDelete(key, dead) }, pointer)
		}
		return value, err
	})
	value, _ := result.(*T)
	return value, err
}
