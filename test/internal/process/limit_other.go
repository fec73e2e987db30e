//go:build !linux

package process

import "errors"

// LimitFileSize needs Linux: no other kernel changes the limits of a running process.
func (p *Process) LimitFileSize(uint64) (lift func(), err error) { return nil, errors.ErrUnsupported }
