package periods

import (
	"fmt"
	"os"
	"time"

	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/store"
)

// A period is one result folder, while it is written.
type period struct {
	folder   *folder.Sink
	window   journal.Window
	requests int // that have ended
	hasIdle  bool
	shown    bool // it has the readings that show its end, or none will come
	overdue  bool // the next could not be begun
}

// add takes what the period needs of a batch. One that has ended needs only the readings at its
// edge, and the ends of the requests that began in it.
func (p *period) add(b batch) {
	end := p.window.To
	if end == nil || b.now < *end+b.margin() || !p.shown {
		for _, r := range b.others {
			p.folder.Append(r)
		}
	}
	p.shown = end != nil && (p.shown || b.shown > *end || b.now > *end+b.margin()+b.longestGap())
	for i := range b.requests {
		r := &b.requests[i]
		if end != nil && r.Start >= *end {
			continue
		}
		p.folder.Append(journal.Record{Request: r})
		if r.End != nil {
			p.requests++
		}
	}
	if !p.hasIdle {
		for _, idle := range b.idle {
			p.folder.Append(journal.Record{Idle: &idle})
			p.hasIdle = true
		}
	}
}

// flush waits for the disk. held says that what the disk has refused waits in memory.
func (p *period) flush() (held bool, err error) {
	if _, err := os.Stat(store.JournalDir(p.folder.Dir())); err != nil { // a removed file can still be written to
		return false, fmt.Errorf("the folder %s has gone", p.folder.Dir())
	}
	err = p.folder.Flush()
	return !p.folder.Dropping(), err
}

func (p *period) end(at time.Duration) {
	p.window.To = &at
	p.folder.Append(journal.Record{Window: &p.window})
}
