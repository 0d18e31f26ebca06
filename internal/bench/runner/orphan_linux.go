package runner

import "syscall"

// endWithParent has the kernel end the child even if wattmark is killed outright.
func endWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
