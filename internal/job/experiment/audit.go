package experiment

import (
	"context"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
)

// This file checks that what the sensors counted was the model's work, and all of it.

// logWindow is the most of an engine's log that is searched.
const logWindow = 4 << 20

// loaded is what was learnt of the model once the engine was ready.
type loaded struct {
	Device string // if the engine says
	Blocks int
}

// auditDevices leaves the energy unknown if the CPU shared the model's work and only GPUs
// were counted. It comes last, as a server may load its model only for the first request.
func (r *run) auditDevices(ctx context.Context) {
	if !r.onlyGPUs {
		return
	}
	// After a Ctrl-C too, which must not then wait long for a server that hangs.
	asking, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	evidence := r.client.OnCPU(asking)
	if r.loaded.Device == "cpu" {
		evidence = r.cfg.Engine + " has put the model on the CPU"
	}
	if evidence == "" && r.engine.OnCPU != nil {
		log := r.server.workspace.LogFrom(0, logWindow)
		evidence = r.engine.OnCPU(engine.Loaded{Log: log, Params: r.cfg.Launch.Params, Blocks: r.loaded.Blocks})
	}
	if evidence != "" {
		r.meter.Record(journal.Record{Absent: &journal.Absent{Code: notice.EngineOnCPU, Reason: meter.CPUMissed(evidence)}})
	}
}

// auditCompiling warns if the engine has compiled a kernel since its log had that size.
func (r *run) auditCompiling(since int64) {
	if r.engine.CompileMark == "" {
		return
	}
	compiled := strings.Contains(r.server.workspace.LogFrom(since, logWindow), r.engine.CompileMark)
	if compiled {
		r.meter.Warn(notice.CompiledWhileMeasuring, "The engine compiled kernels for a batch shape that the warm-up had not reached, and that wait is in the figures. "+
			"Run it again, now that they are cached, or lengthen the warm-up.")
	}
}

func (s *server) logSize() int64 {
	if s == nil {
		return 0
	}
	return s.workspace.LogSize()
}
