package launch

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
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/process"
	"github.com/wattmark/wattmark/internal/secret/scrub"
)

// A Server is an engine that a run starts. A nil Server stands for one that is already running:
// it has no log, and nothing to stop.
type Server struct {
	URL string
	// Fields is what each request must carry besides its prompt. Start completes it.
	Fields map[string]any

	plan       *Plan
	invocation invocation
	workspace  *runner.Workspace
	process    *process.Process
	freePort   func()
	readyURL   string // set once it has answered there
	// What its log may not show.
	secrets scrub.Set
	prompts []string
	// failedAt is the size of the log when a request first failed, if one has.
	failedAt atomic.Pointer[int64]
	// How many are waiting for it, and how often it has answered.
	waiting, answered atomic.Int64

	stopWatching context.CancelFunc
	watching     sync.WaitGroup
}

// NewServer makes the engine ready to start on those cards. Unless that fails, the caller must call Stop.
func (p *Plan) NewServer(ctx context.Context, where Placement) (*Server, error) {
	port, freePort, err := runner.ReservePort(ctx)
	if err != nil {
		return nil, err
	}
	s := &Server{URL: fmt.Sprintf("http://127.0.0.1:%d", port), plan: p, workspace: runner.NewWorkspace(p.Host.CacheDir), freePort: freePort}
	s.invocation, err = p.invocation(s.workspace, port, where)
	if err != nil {
		s.Stop()
		return nil, notice.BadInput{Err: err}
	}
	s.Fields = s.invocation.fields
	return s, nil
}

// Start returns once the engine takes requests, with the model's name in them. It calls abort if the
// engine dies or hangs, then or later. What is kept of its log will not quote the prompts.
func (s *Server) Start(ctx context.Context, prompts []string, abort func(error)) (model string, err error) {
	l := s.invocation
	e := s.plan.Engine
	s.guardLog(prompts)
	// Made here, or a container would make them, as root.
	for _, dir := range slices.Concat(l.job.Writable, l.made) {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return "", fmt.Errorf("%w; set HF_HOME or WATTMARK_CACHE to a folder that can be written", err)
		}
	}
	s.process, err = s.workspace.Start(l.command, l.files, s.plan.Runner.Remove(l.job.Name))
	if err != nil {
		return "", fmt.Errorf("the engine cannot be started: %w", err)
	}
	s.Asking()
	defer s.Answered()
	watching, stop := context.WithCancel(ctx)
	s.stopWatching = stop
	s.watching.Go(func() { s.watch(watching, abort) })
	if err := awaitReady(ctx, s.URL+l.ready); err != nil {
		return "", err
	}
	s.readyURL = s.URL + l.ready
	if e.Limit != nil && !s.plan.Batched() {
		limit, err := e.Limit(ctx, s.URL, l.spec)
		if err != nil {
			return "", err
		}
		maps.Copy(s.Fields, limit)
		maps.Copy(s.Fields, s.plan.Config.Endpoint.ExtraInputs) // the user's have the last word
	}
	if e.Load == nil {
		return l.spec.Model, nil
	}
	model, err = e.Load(ctx, s.URL, l.spec)
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return model, err
}

// Asking says that the engine is being waited for, so that a long silence is a hang.
func (s *Server) Asking() {
	if s != nil {
		s.waiting.Add(1)
	}
}

// Answered ends the wait that Asking began.
func (s *Server) Answered() {
	if s != nil {
		s.waiting.Add(-1)
		s.answered.Add(1)
	}
}

// watch calls abort if the engine dies, or goes silent while it is waited for.
func (s *Server) watch(ctx context.Context, abort func(error)) {
	const look = 500 * time.Millisecond
	limit := time.Duration(s.plan.Config.Limits.SilenceSeconds * float64(time.Second))
	var ticks <-chan time.Time
	if limit > 0 {
		tick := time.NewTicker(look)
		defer tick.Stop()
		ticks = tick.C
	}
	type activity struct{ printed, answered int64 }
	var last activity
	silentSince := time.Now()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.process.Exited():
			abort(s.death())
			return
		case now := <-ticks:
			seen := activity{s.workspace.LogSize(), s.answered.Load()}
			if seen != last || s.waiting.Load() == 0 {
				last = seen
				silentSince = now
			} else if now.Sub(silentSince) > limit {
				abort(fmt.Errorf("the engine neither printed nor answered for %s, and seems to hang; if it needs longer, raise stdout_silence_timeout_seconds", limit))
			}
		}
	}
}

func (s *Server) death() error { return fmt.Errorf("the engine %w", s.process.Failure()) }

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

// HasGone reports whether an engine that was ready now turns requests away. Its port
// closes before its end is known: by seconds, if it has a card or a container to leave.
func (s *Server) HasGone() bool {
	if s == nil || s.readyURL == "" {
		return false
	}
	status, err := probe(context.Background(), s.readyURL, time.Second)
	return err != nil && !os.IsTimeout(err) || status >= http.StatusInternalServerError
}

func awaitReady(ctx context.Context, url string) error {
	for retry := 20 * time.Millisecond; ; retry = min(retry+5*time.Millisecond, 250*time.Millisecond) {
		status, _ := probe(ctx, url, 10*time.Second)
		if status == http.StatusOK {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(retry):
		}
	}
}

// Stop ends the engine, and returns once it has gone.
func (s *Server) Stop() {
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
