//go:build unix && !linux

package process

import "syscall"

// EndWithParent can do nothing here: only Linux has a signal for a parent's death.
func EndWithParent(*syscall.SysProcAttr) {}
