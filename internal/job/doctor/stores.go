package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/job/launch"
)

func (r *Report) checkStores(host launch.Host) {
	const enoughGB = 50 // an engine's image and a small model
	hub := host.Hub()
	if hub.HasToken() {
		r.ok("hf-token", "a hub token is set")
	} else {
		r.problem("hf-token", Warn, "no hub token is set, so gated models cannot be fetched", "if you use one, export HF_TOKEN")
	}
	for _, store := range [][2]string{{hub.Cache, "HF_HOME"}, {host.CacheDir, "WATTMARK_CACHE"}} {
		switch free, known := freeGB(nearestFolder(store[0])); {
		case known && free < enoughGB:
			r.problem("disk", Warn, fmt.Sprintf("only %.0f GB are free for %s", free, store[0]), "free some space, or point "+store[1]+" at a larger disk")
		case known:
			r.ok("disk", "%.0f GB are free for %s", free, store[0])
		}
	}
}

// nearestFolder is dir, or the nearest one above it that exists.
func nearestFolder(dir string) string {
	for _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir); _, err = os.Stat(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

func (r *Report) checkResults(dir string) {
	trial, err := os.MkdirTemp(nearestFolder(dir), ".wattmark")
	if err == nil {
		err = os.Remove(trial)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		r.problem("results", Fail, fmt.Sprintf("%s cannot be written (%v)", dir, err), "choose another folder with -o")
		return
	}
	r.ok("results", "%s can be written", dir)
}
