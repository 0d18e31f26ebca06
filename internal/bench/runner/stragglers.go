package runner

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/wattmark/wattmark/internal/process"
)

// endStragglers kills a job's processes that outlived it, on a system with /proc.
//
// A PID may have been reused, so none is trusted: a process is the job's if it has the
// job's variable, or prints to the job's log. Engines that rename their processes
// overwrite the first.
func endStragglers(variable, logPath string) {
	log, _ := os.Stat(logPath)
	belongs := func(dir string) bool {
		for _, stream := range []string{"1", "2"} {
			if info, err := os.Stat(filepath.Join(dir, "fd", stream)); err == nil && log != nil && os.SameFile(info, log) {
				return true
			}
		}
		environment, _ := os.ReadFile(filepath.Join(dir, "environ"))
		return bytes.Contains(environment, []byte(variable+"\x00"))
	}
	// Until none is left, since one may be forking, and a card is free only once it has gone.
	for found, deadline := true, time.Now().Add(process.StopGrace); found && time.Now().Before(deadline); {
		found = false
		entries, _ := os.ReadDir("/proc")
		for _, entry := range entries {
			pid, err := strconv.Atoi(entry.Name())
			if dir := filepath.Join("/proc", entry.Name()); err == nil && pid != os.Getpid() && belongs(dir) {
				// Looked at again with a handle in hand, which no other process can take over.
				if straggler, err := os.FindProcess(pid); err == nil {
					found = belongs(dir) && straggler.Kill() == nil || found
					_ = straggler.Release() // it only frees the handle
				}
			}
		}
		if found {
			time.Sleep(20 * time.Millisecond)
		}
	}
}
