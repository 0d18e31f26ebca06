package experiment

import (
	"crypto/sha256"
	"encoding/json"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// This file keeps an engine loaded between runs that differ only in their traffic.

// A Load is the same for experiments that one loaded engine may serve in turn. The zero Load is
// that of an experiment that needs an engine of its own.
type Load [sha256.Size]byte

// LoadOf gives none to an experiment whose prompts could not be kept from an earlier run's cache,
// whose replies are to be compared, or whose cards are changed around the engine.
func LoadOf(cfg spec.Experiment) Load {
	w := cfg.Workload
	sendsTheSame := w.RepeatPrompts || w.Salt != nil || w.Prompts > 0 && w.InputFile == "" || cfg.Quality.KeepReplies
	if cfg.Engine == engine.Endpoint || cfg.ServingMode != spec.Server || sendsTheSame || cfg.GPU != (spec.GPU{}) {
		return Load{}
	}
	cfg.Traffic = spec.Traffic{}
	cfg.Warmup = spec.Warmup{}
	cfg.Method = journal.Method{}
	cfg.SLO = nil
	cfg.Goodput = nil
	cfg.Name = ""
	cfg.ResultsDir = ""
	encoded, _ := json.Marshal(cfg) // YAML's values are all JSON's too
	return sha256.Sum256(encoded)
}

// A Standby holds the engine that a run has left loaded, and its cards' lock. Its owner must call Stop.
type Standby struct {
	server *launch.Server
	load   Load
	// model is its name in requests.
	model  string
	unlock func()
	// runs counts those that the engine has served, and salt is that of the next one's prompts.
	runs int
	salt int64
}

// Stop ends its engine, if it has one.
func (s *Standby) Stop() {
	s.server.Stop()
	if s.unlock != nil {
		s.unlock()
	}
	*s = Standby{}
}

// inherit takes over the standby's engine, or stops one that is of no use.
func (r *run) inherit() {
	s := r.options.Standby
	if s == nil {
		return
	}
	if s.load != r.engine.load {
		s.Stop()
		return
	}
	r.engine, *s = *s, Standby{}
}

// checkInherited gives up an engine that has died since its last run. It follows Fetch, which settles the model's path.
func (r *run) checkInherited() {
	e := &r.engine
	if e.server != nil && !e.server.Serves(r.Plan) {
		e.server.Stop()
		e.server = nil
		e.runs = 0
	}
	r.setup.EngineReused = e.runs
}

// salted is the plan with prompts that begin unlike those of the engine's earlier runs, whose
// salts were 0, 1 and so on. Prefixes and a trace's blocks follow the salt too.
func (r *run) salted() *launch.Plan {
	if r.engine.salt == 0 {
		return r.Plan
	}
	p := *r.Plan
	p.Config.Workload.Salt = new(r.engine.salt)
	return &p
}

// bequeath leaves the engine to the standby, if nothing in the run casts doubt on it: one that has
// failed a request may have lost a worker, or be left with work.
func (r *run) bequeath(res *result.Result) {
	s := r.options.Standby
	if s == nil || res == nil || r.engine.load == (Load{}) {
		return
	}
	flawless := res.Status == journal.Complete && res.Requests.Failed == 0 && r.started.LogOfFailure() == ""
	if !flawless || res.Setup.Prompts == journal.Repeated {
		return
	}
	r.started.Detach()
	r.engine.runs++
	r.engine.salt++
	r.engine, *s = Standby{}, r.engine
}
