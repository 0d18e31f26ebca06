package experiment

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/process"
	"github.com/wattmark/wattmark/internal/secret"
)

// A server is an engine that this run has started.
type server struct {
	workspace *runner.Workspace
	process   *process.Process
	port      int
	freePort  func()
	url       string
	readyURL  string // set once it has answered there
	// What its log may not show.
	secrets secret.Set
	prompts []string
	// failedAt is the size of the log when a request first failed, if one has.
	failedAt atomic.Pointer[int64]

	stopWatching context.CancelFunc
	watching     sync.WaitGroup
}

func newServer(ctx context.Context, cacheDir string) (*server, error) {
	port, release, err := runner.ReservePort(ctx)
	if err != nil {
		return nil, err
	}
	return &server{workspace: runner.NewWorkspace(cacheDir), port: port, freePort: release}, nil
}

// start returns once the engine takes requests, with the model's name in them, and l.fields complete.
// From then on, the run is aborted if it dies. Whatever happens, the caller must call stop.
func (r *run) start(ctx context.Context, l launch) (model string, err error) {
	s := r.server
	s.url = fmt.Sprintf("http://127.0.0.1:%d", l.spec.Port)
	r.guardLog(l)
	// Made here, or a container would make them, as root.
	for _, dir := range slices.Concat(l.job.Writable, l.made) {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return "", fmt.Errorf("%w; set HF_HOME or WATTMARK_CACHE to a folder that can be written", err)
		}
	}
	s.process, err = s.workspace.Start(l.command, l.files, r.runner.Remove(l.job.Name))
	if err != nil {
		return "", fmt.Errorf("the engine cannot be started: %w", err)
	}
	watching, stop := context.WithCancel(ctx)
	s.stopWatching = stop
	s.watching.Go(func() { r.watch(watching) })
	if err := awaitReady(ctx, s.url+l.ready); err != nil {
		return "", err
	}
	s.readyURL = s.url + l.ready
	if r.engine.Limit != nil && !r.batched() {
		limit, err := r.engine.Limit(ctx, s.url, l.spec)
		if err != nil {
			return "", err
		}
		maps.Copy(l.fields, limit)
		maps.Copy(l.fields, r.cfg.Endpoint.ExtraInputs) // the user's have the last word
	}
	if r.engine.Load == nil {
		return l.spec.Model, nil
	}
	model, err = r.engine.Load(ctx, s.url, l.spec)
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return model, err
}

// watch aborts the run if the engine dies, or goes silent while it is waited for.
func (r *run) watch(ctx context.Context) {
	const look = 500 * time.Millisecond
	s := r.server
	limit := duration(r.cfg.Limits.SilenceSeconds)
	var ticks <-chan time.Time
	if limit > 0 {
		tick := time.NewTicker(look)
		defer tick.Stop()
		ticks = tick.C
	}
	var last string
	var since time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.process.Exited():
			r.abort(s.death())
			return
		case now := <-ticks:
			if sign := fmt.Sprint(s.workspace.LogSize(), r.answered.Load()); sign != last || r.waiting.Load() == 0 {
				last, since = sign, now
			} else if now.Sub(since) > limit {
				r.abort(fmt.Errorf("the engine neither printed nor answered for %s, and seems to hang; if it needs longer, raise stdout_silence_timeout_seconds", limit))
			}
		}
	}
}

func (s *server) death() error { return fmt.Errorf("the engine %w", s.process.Failure()) }

// probe gives the status of a GET, on a connection of its own.
func probe(ctx context.Context, url string, within time.Duration) (status int, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	resp, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: within}).Do(req)
	if err != nil {
		return 0, err
	}
	resp.Body.Close()
	return resp.StatusCode, nil
}

// hasGone reports whether an engine that was ready now turns requests away. Its port
// closes before its end is known: by seconds, if it has a card or a container to leave.
func (s *server) hasGone() bool {
	if s == nil || s.readyURL == "" {
		return false
	}
	status, err := probe(context.Background(), s.readyURL, time.Second)
	return err != nil && !os.IsTimeout(err) || status >= http.StatusInternalServerError
}

func awaitReady(ctx context.Context, url string) error {
	for retry := 20 * time.Millisecond; ; retry = min(retry+5*time.Millisecond, 250*time.Millisecond) {
		if status, _ := probe(ctx, url, 10*time.Second); status == http.StatusOK {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(retry):
		}
	}
}

func (s *server) stop() {
	if s == nil {
		return
	}
	if s.stopWatching != nil {
		s.stopWatching()
		s.watching.Wait()
	}
	s.workspace.Close()
	s.freePort()
}
