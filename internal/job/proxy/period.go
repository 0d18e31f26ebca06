package proxy

import (
	"fmt"
	"os"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/store"
)

// A period is one result folder, while it is written.
type period struct {
	meter    *meter.Meter
	window   journal.Window
	requests int
	hasIdle  bool
	overdue  bool // the next could not be begun
}

func (p *period) add(b bulletin) {
	for _, r := range b.readings {
		if p.window.To == nil || b.now < *p.window.To+lead {
			p.meter.Record(r)
		}
	}
	for _, r := range b.requests {
		if p.window.To == nil || r.Start < *p.window.To {
			p.meter.Request(r)
			if r.End != nil {
				p.requests++
			}
		}
	}
	for i := 0; i < len(b.idle) && !p.hasIdle; i++ {
		p.meter.Record(journal.Record{Idle: &b.idle[i]})
	}
	p.hasIdle = p.hasIdle || b.idle != nil
}

// write adds to the journal. held says that what the disk has refused waits in memory.
func (p *period) write(b bulletin) (held bool, err error) {
	p.add(b)
	if _, err := os.Stat(store.JournalDir(p.meter.Dir())); err != nil { // a removed file can still be written to
		return false, fmt.Errorf("the folder %s has gone", p.meter.Dir())
	}
	err = p.meter.Flush()
	return !p.meter.Dropping(), err
}

func (p *period) end(at time.Duration) {
	p.window.To = &at
	p.meter.Record(journal.Record{Window: &p.window})
}
