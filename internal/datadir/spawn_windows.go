package datadir

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// newDetachedProcAttr gives the engine a hidden console of its own, which its children share.
func newDetachedProcAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}
