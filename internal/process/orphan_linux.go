package process

import "syscall"

// EndWithParent has the kernel end the child even if wattmark is killed outright.
func EndWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
