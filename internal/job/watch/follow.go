package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/bench/enginepage"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/replica"
	"github.com/wattmark/wattmark/internal/metricspage"
)

// probeInterval is how often a pod is asked whose metrics have not been found.
const probeInterval = 5 * time.Second

// A watched is one server, whose page a goroutine of its own reads.
type watched struct {
	replica.Server
	name string
	// followers has one for each place where its page may be, until one has been read.
	followers []*enginepage.Follower
	tried     time.Time
	stop      func()

	// The watcher's lock guards these.
	// presumed says that it was not named, and has not been seen to be an inference server.
	presumed bool
	models   []string
	failure  string            // why its last read failed
	placed   replica.Placement // its cards
}

// A reading is the outcome of one read of a server's page.
type reading struct {
	gains []enginepage.Gain
	err   error
}

// follow reads until ctx ends, and then once more, so that a watch that is stopped has all.
func (w *watcher) follow(ctx context.Context, r *watched) {
	for stopped := false; !stopped; {
		pause := enginepage.Interval
		if r.presumed { // only this goroutine changes it
			pause = probeInterval
		}
		stopped = meter.Sleep(ctx, pause) != nil
		w.read(context.WithoutCancel(ctx), r)
	}
}

// read reads some servers at once. Their models are placed before their work is counted.
func (w *watcher) read(ctx context.Context, servers ...*watched) {
	readings := make([]reading, len(servers))
	var fetching sync.WaitGroup
	for i, r := range servers {
		fetching.Go(func() { readings[i] = r.fetch(ctx) })
	}
	fetching.Wait()

	w.mu.Lock()
	defer w.mu.Unlock()
	changed := false
	for i, r := range servers {
		if w.update(r, readings[i]) {
			changed = true
		}
	}
	if changed {
		w.place()
	}
	for i, r := range servers {
		w.count(r, readings[i])
	}
}

func (r *watched) fetch(ctx context.Context) reading {
	got := reading{err: errors.New("it declares no port")}
	for _, follower := range r.followers {
		got.gains, got.err = follower.Read(ctx)
		if got.err == nil {
			r.followers = []*enginepage.Follower{follower}
			break
		}
	}
	return got
}

// update notes a server's models, or why they are not known, and reports whether that is news.
func (w *watcher) update(r *watched, got reading) (changed bool) {
	if got.err != nil {
		return w.noteFailure(r, got.err)
	}
	var models []string
	for _, gain := range got.gains {
		models = append(models, gain.Model)
	}
	isBack := r.failure != "" || r.tried.IsZero()
	if isBack {
		w.Service.Progress("Reading the metrics of " + r.name)
	}
	changed = isBack || !slices.Equal(r.models, models)
	r.presumed = false
	r.failure = ""
	r.models = models
	return changed
}

// noteFailure speaks of the first of a series, and again when it has a fix.
func (w *watcher) noteFailure(r *watched, err error) (changed bool) {
	failure := fmt.Sprintf("the metrics of %s cannot be read: %v%s", r.name, err, fixFor(err))
	if r.failure != "" && (fixFor(err) == "" || failure == r.failure) {
		return false
	}
	r.failure = failure
	if r.presumed {
		w.Service.Progress("Not a replica so far, as " + failure)
		return false
	}
	w.Service.Log("Tokens are not being counted, as " + failure)
	return true
}

// count records a reading. A server that may be at work unseen is taken to be, so that its power
// is not learnt as idle.
func (w *watcher) count(r *watched, got reading) {
	now := time.Now()
	for _, gain := range got.gains {
		w.service.Count(gain.Served, gain.Began, gain.Ended)
	}
	if got.err != nil && !enginepage.IsDown(got.err) {
		for _, model := range r.models {
			w.service.Count(journal.Served{Replica: r.name, Model: model, Busy: true}, cmp.Or(r.tried, now), now)
		}
	}
	r.tried = now
}

func fixFor(err error) string {
	status, _ := errors.AsType[metricspage.StatusError](err)
	switch {
	case errors.Is(err, enginepage.ErrSeveralServers):
		return "; give each server's own address in a --replica, and start again"
	case status.Code == http.StatusUnauthorized || status.Code == http.StatusForbidden:
		return "; give its key with --api-key-env"
	case status.Code == http.StatusNotFound || status.Code == http.StatusNotImplemented || errors.Is(err, enginepage.ErrNoEngine):
		return "; start llama.cpp with --metrics and SGLang with --enable-metrics, and for Triton give its port 8002"
	}
	return ""
}
