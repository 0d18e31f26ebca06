package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/hf/hub"
	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/notice"
)

// Host is the machine around a run.
type Host struct {
	Getenv func(string) string
	// CacheDir keeps what one run leaves for the next; LockDir is shared between users.
	CacheDir, LockDir string
	// Downloads is where their progress is shown.
	Downloads io.Writer
	// Transport reaches the server and the exporters. Nil is the network.
	Transport http.RoundTripper
	// Usage tells how long this process has run, and waited to. Nil asks the system.
	Usage func() (cpu, waited *time.Duration)
}

// Python is the interpreter for an engine that runs as a process.
func (h Host) Python() string { return cmp.Or(h.Getenv("WATTMARK_PYTHON"), "python3") }

// Runner returns one of a kind, with its images in the cache.
func (h Host) Runner(kind string) runner.Runner {
	return runner.New(kind, filepath.Join(h.CacheDir, "images"))
}

// Hub is the client for models and datasets.
func (h Host) Hub() *hub.Client {
	client := hub.New(h.Getenv)
	shown := map[string]int64{}
	client.Progress = func(file string, done, total int64) {
		tenth := 10 * done / max(total, 1)
		if total > 0 && (shown[file] == 0 || tenth >= shown[file]) {
			shown[file] = tenth + 1
			fmt.Fprintf(h.Downloads, "Downloading %q: %d %% of %.1f MB\n", file, 10*tenth, float64(total)/1e6)
		}
	}
	client.Retrying = func(message string) { fmt.Fprintln(h.Downloads, message) }
	return client
}

// Installed returns why an engine cannot run as a process here, or nil.
func (h Host) Installed(ctx context.Context, e engine.Engine) error {
	switch {
	case e.Module != "" && !runner.HasModule(ctx, h.Python(), e.Module):
		return notice.Errorf("%s cannot import %s", h.Python(), e.Module).Fix("%s", e.Install).Fix("name another Python in WATTMARK_PYTHON")
	case e.Program != "" && runner.Find(e.Program) != nil:
		return notice.Errorf("%s is not on PATH", e.Program).Fix("%s", e.Install)
	}
	return nil
}

// An Image is one that a runner may have to pull. The zero value is none.
type Image struct{ Runner, Name string }

// Pull fetches the image unless it is here, with its progress on out, and returns its digest.
func (h Host) Pull(ctx context.Context, image Image, out io.Writer) (digest string, err error) {
	if err := os.MkdirAll(filepath.Join(h.CacheDir, "images"), 0o700); err != nil {
		return "", fmt.Errorf("%w; set WATTMARK_CACHE to a folder that can be written", err)
	}
	digest, err = runner.Fetch(ctx, h.Runner(image.Runner), image.Name, out)
	// The error ends with what the runner's own program printed.
	if err != nil && errors.Is(engine.Diagnose(err.Error(), ""), engine.ErrDiskFull) {
		return "", fmt.Errorf("%w. The likely cause: %w", err, engine.ErrDiskFull)
	}
	return digest, err
}
