package folder

import (
	"context"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// A Run is a recorder whose sink is one result folder.
type Run struct {
	*meter.Recorder
	sink *Sink
}

// Start makes the folder, and starts the recorder as meter.Start does. The caller must call
// Finish or Discard.
func Start(header journal.Header, sensors *meter.Sensors, o Options) (*Run, error) {
	sink := NewSink(o)
	watching := &untilWindow{Sink: sink}
	recorder, err := meter.Start(header, sensors, watching)
	if err != nil {
		return nil, err
	}
	watching.opened = recorder.Forget
	return &Run{recorder, sink}, nil
}

// An untilWindow is a sink that says when the window opens. Idle power is known by then, and
// all other figures come from the folder, so the recorder need keep no readings of its own.
type untilWindow struct {
	*Sink
	opened func()
}

func (u *untilWindow) Append(r journal.Record) {
	if r.Window != nil {
		u.opened()
	}
	u.Sink.Append(r)
}

// Dir is the result folder.
func (r *Run) Dir() string { return r.sink.Dir() }

// Flush waits for the disk. A caller that can outrun it must do so now and then.
func (r *Run) Flush() error { return r.sink.Flush() }

// DiskFailing reports whether the journal is waiting in memory for its disk.
func (r *Run) DiskFailing() bool { return r.sink.journal.Failing() }

// AwaitDisk gives a disk that is failing a last chance before Finish, and calls waiting, unless
// that is nil, if it has to. It waits for a tenth as long as the run has taken, since that is what is at stake.
func (r *Run) AwaitDisk(ctx context.Context, waiting func(time.Duration)) {
	const retry = 200 * time.Millisecond
	if r.Flush() == nil {
		return
	}
	patience := r.Now() / 10
	if waiting != nil {
		waiting(patience)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for meter.Sleep(ctx, retry) == nil {
		if r.Flush() == nil {
			return
		}
	}
}

// Finish stops the recorder, ends the journal, and returns what [Sink.Finish] does.
func (r *Run) Finish(end journal.End) (*result.Result, error) {
	r.Stop()
	r.Record(journal.Record{End: &end})
	return r.sink.Finish()
}

// Discard stops the recorder, and removes the folder.
func (r *Run) Discard() {
	r.Stop()
	r.sink.Discard()
}
