//go:build !linux

package testbed

import "syscall"

func diesWithParent() *syscall.SysProcAttr { return nil }
