package drive

import (
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// A Keeper takes the texts of the measured requests, from many goroutines.
type Keeper interface {
	// Asking is told of a request that may be sent.
	Asking(id int, item workload.Item)
	// Replied is told of one that has ended, unless the run ended under it.
	Replied(record journal.Request, answer, reasoning string)
}

func (d *Driver) keeps(phase journal.Phase) bool {
	return d.options.Keeper != nil && phase == journal.Measured
}

func (d *Driver) keepAsked(phase journal.Phase, id int, item workload.Item) {
	if d.keeps(phase) {
		d.options.Keeper.Asking(id, item)
	}
}

func (d *Driver) keepReply(record *journal.Request, reply *protocol.Reply) {
	if d.keeps(record.Phase) && !record.CutOff {
		answer, reasoning := reply.Parts()
		d.options.Keeper.Replied(*record, answer, reasoning)
	}
}
