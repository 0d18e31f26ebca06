package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/sensor/control"
	"github.com/wattmark/wattmark/internal/view/report"
)

// host is this machine, as an experiment sees it.
func (env Environment) host(quiet bool) launch.Host {
	h := launch.Host{Getenv: env.Getenv, Downloads: env.Stderr}
	if quiet {
		h.Downloads = io.Discard
	}
	cache, err := os.UserCacheDir()
	cache = filepath.Join(cache, "wattmark")
	if err != nil {
		cache = filepath.Join(os.TempDir(), fmt.Sprint("wattmark-", os.Getuid()))
	}
	shared := "/tmp" // and not TMPDIR, which each user or batch job may have of its own
	if runtime.GOOS == "windows" {
		shared = os.TempDir()
	}
	h.CacheDir, _ = filepath.Abs(cmp.Or(env.Getenv("WATTMARK_CACHE"), cache))
	h.LockDir = cmp.Or(env.Getenv("WATTMARK_LOCK_DIR"), filepath.Join(shared, "wattmark-locks"))
	return h
}

// restoreCards comes before every command, so that none measures a card that a crash has left capped or locked.
func (env Environment) restoreCards() {
	done, err := control.New(env.host(true).CacheDir).Recover()
	if err != nil {
		done = append(done, "Warning: "+err.Error())
	}
	for _, line := range done {
		fmt.Fprintln(env.Stderr, report.Printable(line))
	}
}
