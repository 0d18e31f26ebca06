package prom

import (
	"cmp"
	"slices"
)

// This file reads the engines' token counters, by pod.

// The patterns of the counters' names. Some scrapers put _ for the colon.
const (
	engineOutput   = "(vllm|sglang|llamacpp)[:_](generation_tokens|tokens_predicted)_total"
	engineInput    = "(vllm|sglang|llamacpp)[:_]prompt_tokens_total"
	engineRequests = "vllm[:_]request_success_total|sglang[:_]num_requests_total"
)

// An engine is one model in one pod.
type engine struct {
	pod
	model       string
	first, last int // the steps of its series
	// gains has, by counter, what each step from first on gained. It is nil for one that the engine lacks.
	gains [usageCounters][]float64
}

// enginesOf takes the series of output tokens, input tokens and requests.
func enginesOf(g grid, output, input, finished []*series) (engines []*engine) {
	type identity struct {
		pod
		model string
	}
	identify := func(s *series) identity {
		id := identity{podOf(s), s.labels["model_name"]}
		id.name = cmp.Or(id.name, s.labels["instance"])
		return id
	}
	byIdentity := map[identity]*engine{}
	for _, s := range slices.Concat(output, input, finished) {
		id := identify(s)
		e := byIdentity[id]
		if e == nil {
			e = &engine{pod: id.pod, model: id.model, first: s.first()}
			byIdentity[id] = e
			engines = append(engines, e)
		}
		e.first = min(e.first, s.first())
		e.last = max(e.last, s.last())
	}
	for counter, all := range map[int][]*series{outputTokens: output, inputTokens: input, requests: finished} {
		ofEngine := map[*engine][]*series{}
		for _, s := range all {
			e := byIdentity[identify(s)]
			ofEngine[e] = append(ofEngine[e], s)
		}
		young := youthOf(g, all)
		for e, own := range ofEngine {
			e.gains[counter] = e.sum(own, young)
		}
	}
	return engines
}

// youth judges whether a counter had just begun when it was first scraped. One that shows more than
// it could have gained since the scrapes before was there already, and only its labels are new.
type youth struct {
	mostInAStep float64 // that any series gained
	slack       float64 // in steps
	scraped     []bool  // by step: any series was
}

func youthOf(g grid, all []*series) youth {
	y := youth{slack: 1 + float64(2*staleness)/float64(g.step), scraped: make([]bool, g.steps)}
	for _, s := range all {
		for _, r := range s.rises(nil) {
			y.mostInAStep = max(y.mostInAStep, r.amount/float64(r.to-r.from))
		}
		for _, p := range s.points {
			y.scraped[p.step] = true
		}
	}
	return y
}

func (y youth) isYoung(s *series) bool {
	from := s.first() - 1
	for from >= 0 && !y.scraped[from] {
		from--
	}
	steps := y.slack
	if from >= 0 && from < s.first()-1 { // an outage, which began and ended inside steps
		steps += float64(s.first() - from)
	}
	return s.points[0].value <= y.mostInAStep*steps
}

// scrapeOf tells apart the jobs and servers that may each have scraped the same pod.
func scrapeOf(s *series) string {
	return s.target("engine", "finished_reason", "dp_rank", "tp_rank", "pp_rank", "moe_ep_rank", "engine_type", "is_streaming", "priority")
}

// sum adds up the series of one scrape. Of several scrapes, the one that began first has each step.
func (e *engine) sum(all []*series, young youth) []float64 {
	gains := make([]float64, e.last-e.first+1)
	owners := make([]*series, len(gains)) // the first series of the scrape that has the step
	var leaders []*series
	for _, s := range all {
		at := slices.IndexFunc(leaders, func(leader *series) bool { return scrapeOf(leader) == scrapeOf(s) })
		if at < 0 {
			at = len(leaders)
			leaders = append(leaders, s)
		}
		leader := leaders[at]
		rises := s.rises(nil)
		isNew := s.first() > leader.first() || young.isYoung(s)
		if isNew {
			rises = append(rises, rise{s.first() - 1, s.first(), s.points[0].value})
		}
		for _, r := range rises {
			r.spread(func(step int, amount float64) {
				owner := &owners[step-e.first]
				*owner = cmp.Or(*owner, leader)
				if *owner == leader || isNew && step == s.first() && replaces(s, *owner) {
					gains[step-e.first] += amount
				}
			})
		}
	}
	return gains
}

// replaces reports whether a series is of a new pod with an old one's name, which it followed in one step.
func replaces(s, old *series) bool {
	return s.first() == old.last() && s.first() > old.first() && s.points[0].value < old.points[len(old.points)-1].value
}

// worked reports whether any token was counted in the steps after from, up to to.
func (e *engine) worked(from, to int) bool {
	for step := max(from+1, e.first); step <= min(to, e.last); step++ {
		if e.gain(outputTokens, step)+e.gain(inputTokens, step) > 0 {
			return true
		}
	}
	return false
}

func (e *engine) gain(counter, step int) float64 {
	if e.gains[counter] == nil {
		return 0
	}
	return e.gains[counter][step-e.first]
}

// enginesAt is those of a pod that were there at a step, or else the nearest: a pod has its card
// while it loads its model, and serves no metrics yet.
func enginesAt(engines []*engine, step int) []*engine {
	if len(engines) < 2 {
		return engines
	}
	distance := func(e *engine) int { return max(0, e.first-step, step-e.last) }
	nearest := slices.MinFunc(engines, func(a, b *engine) int { return cmp.Compare(distance(a), distance(b)) })
	return slices.DeleteFunc(slices.Clone(engines), func(e *engine) bool { return distance(e) > distance(nearest) })
}
