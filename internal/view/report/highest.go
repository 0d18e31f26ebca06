package report

import (
	"slices"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
)

// HighestLoad says in a few words what a search for it found.
func HighestLoad(h *aggregate.HighestLoad) string {
	switch {
	case h.Load == nil && h.LimitedBy == aggregate.LimitedByServer:
		return "No load keeps the SLO"
	case h.Load == nil:
		return "No load that was tried keeps the SLO"
	case h.LimitedBy == aggregate.LimitedByServer:
		return "The highest load that keeps the SLO: " + h.Amount(*h.Load)
	}
	return "The highest load that keeps the SLO: at least " + h.Amount(*h.Load)
}

func (s *screen) highestLoad(study *aggregate.Study) {
	h := study.HighestLoad
	if h == nil {
		return
	}
	s.line("\n" + s.paint(bold, wrap("", HighestLoad(h), s.style.Width)))
	s.prose("  ", h.Reason)
	at := slices.IndexFunc(study.Experiments, func(e aggregate.Experiment) bool { return e.ID == h.Experiment })
	if at >= 0 {
		s.headline(h.JPerOutputToken, "J per output token", "Joules per output token are", study.Experiments[at].Summary.Basis)
	}
}
