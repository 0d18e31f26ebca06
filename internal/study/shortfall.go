package study

import (
	"fmt"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
)

const (
	// goodShare is the part of the successful requests that must keep to the goodput limits.
	goodShare = 0.9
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
	var sent, failed, completeRuns, failedRuns int
	for _, r := range runs {
		switch r.Status {
		case journal.Complete:
			completeRuns++
			add(notice.SLOMissed, missedSLO(r.SLO))
			add(notice.GoodputMissed, missedGoodput(r.Goodput))
			add(notice.Overloaded, fellBehind(r.Overload))
			add(notice.ConcurrencyUnreached, unreached(r))
		case journal.Failed:
			failedRuns++
		default:
			continue
		}
		sent += r.Requests.Sent - r.Requests.CutOff
		failed += r.Requests.Failed - r.Requests.CutOff
	}
	if 100*failed > failedPercent*sent {
		add(notice.RequestsFailed, fmt.Sprintf("%d of %d requests failed", failed, sent))
	}
	if failedRuns > completeRuns {
		add(notice.RunsFailed, fmt.Sprintf("%d of %d runs failed", failedRuns, failedRuns+completeRuns))
	}
	return found
}

func missedSLO(slo *result.SLO) string {
	switch {
	case slo == nil:
		return ""
	case slo.Met == nil:
		return "its SLO could not be judged"
	case !*slo.Met:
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
	case *g.Share < goodShare:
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
	if !r.Warnings.Has(notice.ConcurrencyUnreached) {
		return ""
	}
	return "had too little to send to reach its concurrency"
}
