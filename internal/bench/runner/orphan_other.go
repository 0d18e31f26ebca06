//go:build unix && !linux

package runner

import "syscall"

// endWithParent can do nothing here: only Linux has a signal for a parent's death.
func endWithParent(*syscall.SysProcAttr) {}
