// Package drive is the one request driver. It sends a workload to a server at some pace, and
// records what comes of each request. It starts no server, and reads no sensor.
package drive

import (
	"context"
	"time"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
)

// A Recorder takes what happens, on its own clock. It must be safe for concurrent use.
type Recorder interface {
	Now() time.Duration
	At(time.Time) time.Duration
	Record(journal.Record)
	Request(journal.Request)
	Warn(code notice.Code, format string, args ...any)
}

// A Watcher follows the requests as they go, from many goroutines.
type Watcher interface {
	// Began is told of a stretch and how many requests it has, which is 0 if that is not known.
	Began(phase journal.Phase, requests int)
	// Asking and Answered come before and after each wait for the server.
	Asking()
	Answered()
	// Counted is told of each of a stretch's requests that succeeded or failed.
	Counted(failed bool)
	// Failed is told of a request's error, and returns it as it may be stored.
	Failed(text string) string
}

// Options is how a driver works. All of it may be left out.
type Options struct {
	// Batched sends a stretch through an engine's batch API: BatchSize at a time, or with 0 all at once.
	Batched   bool
	BatchSize int
	Names     notice.Names
	Watcher   Watcher
	Keeper    Keeper
	// Usage tells how long this process has run, and waited to. Nil asks the system.
	Usage func() (cpu, waited *time.Duration)
}

// A Driver sends one run's requests. Its methods must be called one at a time.
type Driver struct {
	server   *Server
	recorder Recorder
	options  Options

	warmedUp   int // requests so far, so that each has its own number
	quietSince time.Duration
	peakBytes  int64
	replied    repliedModels
}

// New returns a driver of that server.
func New(server *Server, recorder Recorder, o Options) *Driver {
	if o.Watcher == nil {
		o.Watcher = unwatched{}
	}
	if o.Usage == nil {
		o.Usage = ownUsage
	}
	return &Driver{server: server, recorder: recorder, options: o}
}

type unwatched struct{}

func (unwatched) Began(journal.Phase, int)  {}
func (unwatched) Asking()                   {}
func (unwatched) Answered()                 {}
func (unwatched) Counted(bool)              {}
func (unwatched) Failed(text string) string { return text }

// QuietSince is when the server last worked for the driver, on the recorder's clock.
func (d *Driver) QuietSince() time.Duration { return d.quietSince }

// PeakBytes is the most memory that a batch took, or 0 if the engine does not say.
func (d *Driver) PeakBytes() int64 { return d.peakBytes }

// SendOne sends a request by itself, and returns its record and why it failed, if it did.
func (d *Driver) SendOne(ctx context.Context, phase journal.Phase, id int, item workload.Item) (journal.Request, error) {
	return d.sendAlone(ctx, newRecord(phase, id, item), d.server.NewRequest(promptOf(item)))
}

func (d *Driver) sendAlone(ctx context.Context, record journal.Request, request protocol.Request) (journal.Request, error) {
	reply := d.send(ctx, &record, request, time.Now())
	d.finish(ctx, &record, &reply)
	d.quietSince = d.recorder.Now()
	return record, reply.Err
}
