//go:build unix

package datadir

import "syscall"

// newDetachedProcAttr starts a new session, so that the terminal's SIGINT and SIGHUP do not reach the engine.
func newDetachedProcAttr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
