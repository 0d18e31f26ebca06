//go:build !unix

package runner

import "os/exec"

// isolate leaves the default, which kills the process when it is stopped.
func isolate(*exec.Cmd) {}

func standApart(*exec.Cmd) {}
