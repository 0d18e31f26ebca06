package enginepage

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"syscall"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

// Interval is how often a page is worth reading. What a server makes after its last read is lost
// if it then dies.
const Interval = time.Second

// longestLoading is how long a server may take from its start to its first answer.
const longestLoading = time.Hour

// Source says where a server's page is.
type Source struct {
	Replica string // its name in the records
	URL     string
	// Model, if set, is the name for the model of a page that has only one.
	Model     string
	Header    http.Header
	Transport http.RoundTripper
}

// A Gain is a record whose span is still on the wall clock.
type Gain struct {
	journal.Served
	Began, Ended time.Time
}

// History is what is known of a server before its first read.
type History struct {
	// Pages is what it showed at Read, up to which all has been counted.
	Pages []journal.Page
	Read  time.Time
	// CountFrom is the moment after which a server must have started for all its work to be
	// counted. Started is when it did, if that is known apart from its page.
	CountFrom, Started time.Time
}

// A Follower turns one server's counters into gains, so that each token is in one, whatever
// restarts. One goroutine uses it at a time.
type Follower struct {
	reader
	history History

	last     map[string]journal.Page // by the page's own name of the model
	lastRead time.Time
	lastDown time.Time
	// hasOrigin says that a counter which last does not have began at 0 after lastRead.
	hasOrigin bool
	// confirmed says that it is one server. several says that it is not, and is final.
	confirmed, several bool
}

// Follow reads nothing yet.
func Follow(source Source, history History) *Follower {
	f := &Follower{reader: reader{Source: source, wanted: wantedMetrics()}, history: history, last: map[string]journal.Page{}}
	for _, page := range history.Pages {
		f.last[page.Model] = page
		f.lastRead = history.Read
		f.hasOrigin = true
	}
	return f
}

// IsDown reports whether an error of Read's means that no server is at work there. After any other,
// it may be serving unseen: SGLang answers 503 when only its page fails.
func IsDown(err error) bool { return errors.Is(err, syscall.ECONNREFUSED) }

// Read gives each model's gain since the last read that worked. The first gain of a server that was
// at work before it was followed is nothing.
func (f *Follower) Read(ctx context.Context) ([]Gain, error) {
	shot, err := f.readOneServer(ctx)
	now := time.Now()
	if IsDown(err) {
		f.lastDown = now
	}
	if err != nil {
		return nil, err
	}
	if !f.hasOrigin {
		f.takeOrigin(shot, now)
	}

	var gains []Gain
	for _, label := range slices.Sorted(maps.Keys(shot.models)) {
		served := gained(f.last[label], shot.models[label])
		if served.Restarted && f.wasAtWorkElsewhere(shot) {
			served = journal.Served{Page: served.Page, Restarted: true}
		}
		began := f.lastRead
		if served.Restarted && f.lastDown.After(began) {
			began = f.lastDown
		}
		served.Replica = f.Replica
		served.Model = f.modelOf(ctx, *served.Page, len(shot.models) == 1)
		f.last[label] = *served.Page
		gains = append(gains, Gain{Served: served, Began: began})
	}
	f.lastRead = time.Now()
	for i := range gains {
		gains[i].Ended = f.lastRead
	}
	return gains, nil
}

func (f *Follower) readOneServer(ctx context.Context) (snapshot, error) {
	if f.several {
		return snapshot{}, ErrSeveralServers
	}
	shot, err := f.read(ctx)
	if err != nil {
		return shot, err
	}
	if f.confirmed && (snapshot{models: f.last}).continuedBy(shot) {
		return shot, nil
	}
	shot, err = f.confirm(ctx, shot)
	f.confirmed = err == nil
	f.several = errors.Is(err, ErrSeveralServers)
	return shot, err
}

// wasAtWorkElsewhere reports whether a server that has taken another's address is older than that
// one's last read. Its counts are then not of this replica's work.
func (f *Follower) wasAtWorkElsewhere(shot snapshot) bool {
	const clockSkew = time.Minute
	return !shot.started.IsZero() && shot.started.Before(f.lastRead.Add(-clockSkew))
}

// takeOrigin decides whether what a server has counted before its first read is to be counted.
func (f *Follower) takeOrigin(shot snapshot, now time.Time) {
	f.hasOrigin = true
	started := cmp.Or(shot.started, f.history.Started)
	// One that started long before it was seen down was at work, behind a tunnel or a balancer that was not.
	wasLoading := !f.lastDown.IsZero() && (started.IsZero() || f.lastDown.Sub(started) < longestLoading)
	switch {
	case wasLoading:
		f.lastRead = f.lastDown
	case started.After(f.history.CountFrom) && started.Before(now):
		f.lastRead = started
	default:
		f.last = maps.Clone(shot.models)
		f.lastRead = now
	}
}

// gained is the difference between two pages of a model. The earlier is zero if there was none.
func gained(earlier, page journal.Page) journal.Served {
	served := journal.Served{Page: &page}
	before := earlier.Counters
	if !continues(earlier, page) {
		served.Restarted = earlier.Engine != ""
		before = nil
	}
	page.Counters = maps.Clone(page.Counters)
	for counter, total := range before {
		if _, shown := page.Counters[counter]; !shown { // or it would count again from 0 when it is back
			page.Counters[counter] = total
		}
	}
	gain := func(c journal.Counter) int { return page.Counters[c] - before[c] }
	served.Requests = gain(journal.RequestCount)
	served.InputTokens = gain(journal.InputCount)
	served.OutputTokens = gain(journal.OutputCount)
	served.CachedTokens = gain(journal.CachedCount)
	served.Preemptions = gain(journal.PreemptionCount)
	served.Busy = served.Requests+served.InputTokens+served.OutputTokens > 0 || page.Gauges[journal.Running] > 0
	return served
}
