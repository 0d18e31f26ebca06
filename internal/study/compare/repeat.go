package compare

import (
	"fmt"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/study"
)

// howToRepeat names the command that makes several runs like a pool's only one. It is
// empty for a run that wattmark only watched.
func howToRepeat(p study.Pool) string {
	r := p.Runs[0]
	command := r.Setup.Command
	switch {
	case command == "run":
		return "run --cycles 5"
	case command == "measure":
		return "measure --repeat 5"
	case command != "profile":
		return ""
	case p.Experiment.ID != "":
		return "analyze --cycles 5"
	}
	var stored struct {
		Traffic  spec.Traffic
		Workload spec.Workload
	}
	_ = store.ReadConfig(r.Dir, &stored) // a warning says if it is missing
	const inPlace = "analyze %s --cycles 5 in place of profile%s"
	t := stored.Traffic
	w := stored.Workload
	switch {
	case w.Sessions == nil && t.Rate > 0:
		return fmt.Sprintf(inPlace, fmt.Sprint("--sweep-type request_rate --sweep-list ", t.Rate), " --request-rate")
	case w.Sessions == nil && t.Speed == 0 && t.Concurrency > 0:
		return fmt.Sprintf(inPlace, fmt.Sprint("--sweep-list ", t.Concurrency), " --concurrency")
	}
	// A trace or conversations set their own pace, so the one point is of something else.
	return fmt.Sprintf(inPlace, fmt.Sprint("--sweep-type batch_size --sweep-list ", max(w.Batch, 1)), "")
}
