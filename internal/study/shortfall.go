package study

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

const (
	// GoodShare is the part of the successful requests that must keep to the goodput limits.
	GoodShare = 0.9
	// failedPercent is how many requests in a hundred may fail, as under an SLO's default percentile.
	failedPercent = 1
)

// Shortfalls says why a setting must not win, whatever its energy. It is the one rule for
// rankings, searches and comparisons. Of the runs, it reads those that are complete or failed.
func Shortfalls(runs []*result.Result) notice.List {
	found := notice.List{}
	add := func(code notice.Code, message string) {
		if message != "" {
			found.AddOnce(code, "%s", message)
		}
	}
	complete := slices.DeleteFunc(slices.Clone(runs), func(r *result.Result) bool { return r.Status != journal.Complete })
	add(runcode.SLOMissed, missedSLO(complete))
	add(runcode.QualityMissed, missedQuality(complete))
	var sent, failed, failedRuns int
	for _, r := range runs {
		switch r.Status {
		case journal.Complete:
			add(runcode.GoodputMissed, missedGoodput(r.Goodput))
			add(runcode.Overloaded, fellBehind(r.Overload))
			add(runcode.ConcurrencyUnreached, unreached(r))
		case journal.Failed:
			failedRuns++
		default:
			continue
		}
		sent += r.Requests.Sent - r.Requests.CutOff
		failed += r.Requests.Failed - r.Requests.CutOff
	}
	if 100*failed > failedPercent*sent {
		add(runcode.RequestsFailed, fmt.Sprintf("%d of %d requests failed", failed, sent))
	}
	if failedRuns > len(complete) {
		add(runcode.RunsFailed, fmt.Sprintf("%d of %d runs failed", failedRuns, failedRuns+len(complete)))
	}
	return found
}

func missedSLO(runs []*result.Result) string {
	kept := KeepsSLO(runs)
	switch {
	case !slices.ContainsFunc(runs, func(r *result.Result) bool { return r.SLO != nil }):
		return ""
	case kept == nil:
		return "its SLO could not be judged"
	case !*kept:
		return "missed its SLO"
	}
	return ""
}

func missedGoodput(g *result.Goodput) string {
	switch {
	case g == nil:
		return ""
	case g.Share == nil:
		return "its goodput could not be judged"
	case *g.Share < GoodShare:
		return fmt.Sprintf("only %.3g %% of its requests kept to the goodput limits", 100**g.Share)
	}
	return ""
}

func fellBehind(o *result.Overload) string {
	if o == nil {
		return ""
	}
	return fmt.Sprintf("overloaded: served %.3g of %.3g requests a second", o.ServedPerSecond, o.OfferedPerSecond)
}

func unreached(r *result.Result) string {
	if !r.Warnings.Has(runcode.ConcurrencyUnreached) {
		return ""
	}
	return "had too little to send to reach its concurrency"
}

// WhyShort says why one complete run falls short, with its figures, or is empty if nothing went wrong in it.
func WhyShort(r *result.Result) string {
	var reasons []string
	if r.SLO != nil {
		reasons = slices.Concat(missedLimit("ttft_ms", r.SLO.TTFT), missedLimit("tpot_ms", r.SLO.TPOT))
	}
	for _, s := range Shortfalls([]*result.Result{r}) {
		if s.Code != runcode.SLOMissed && s.Code != runcode.RequestsFailed { // which are worded more exactly here
			reasons = append(reasons, s.Message)
		}
	}
	if r.Requests.Failed > 0 {
		reasons = append(reasons, fmt.Sprintf("%d of %d requests failed", r.Requests.Failed, r.Requests.Sent))
	}
	return strings.Join(reasons, ", and ")
}

func missedLimit(key string, v *result.Verdict) (reasons []string) {
	switch {
	case v == nil:
	case v.Met == nil:
		return []string{key + " could not be judged"}
	case !*v.Met && v.ObservedMS != nil:
		return []string{fmt.Sprintf("%s was %.5g against a limit of %g", key, *v.ObservedMS, v.LimitMS)}
	}
	return nil
}
