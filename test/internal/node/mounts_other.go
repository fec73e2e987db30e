//go:build !linux

package node

import (
	"errors"
	"syscall"
)

var errNotLinux = errors.New("a node with real pods needs Linux")

func newNamespaces() (*syscall.SysProcAttr, error) { return nil, errNotLinux }

func protectHost() error { return errNotLinux }

func mountMemory(string) (func() error, error) { return nil, errNotLinux }
