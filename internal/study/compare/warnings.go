package compare

import (
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/study/changed"
)

// failureWarnings has one warning for all the pairs whose sides failed unevenly, if any did.
func failureWarnings(pairs []aggregate.Pair) notice.List {
	uneven := slices.DeleteFunc(slices.Clone(pairs), func(p aggregate.Pair) bool { return unevenFailures(p) == "" })
	if len(uneven) == 0 {
		return notice.List{}
	}
	message := unevenFailures(uneven[0])
	if len(pairs) > 1 {
		message = fmt.Sprintf("The sides failed unevenly in %d of the %d pairs. In %s, %s", len(uneven), len(pairs), uneven[0].B.Name, message)
	}
	return notice.List{{Code: runcode.FailuresDiffer, Message: message + ". A side can look faster or cheaper for failing, so no gate passes on this."}}
}

func repeatAdvice(m couple) string {
	a := howToRepeat(m.a)
	b := howToRepeat(m.b)
	switch {
	case a == b && a != "":
		return " Repeat each side, with " + a + "."
	case a != "" && b != "":
		return fmt.Sprintf(" Repeat A with %s, and B with %s.", a, b)
	case a != "":
		return " Repeat A, with " + a + "."
	case b != "":
		return " Repeat B, with " + b + "."
	}
	return ""
}

// hiddenChanges warns of what differs under one name. That may be what is being compared.
func hiddenChanges(a, b journal.Setup) (warnings notice.List) {
	add := func(code notice.Code, change string, sameName bool) {
		if change != "" && sameName {
			warnings.Add(code, "From A to B, %s. Any difference includes that one.", change)
		}
	}
	add(runcode.WeightsDiffer, changed.Weights(a, b), a.Model == b.Model)
	add(runcode.WeightsDiffer, changed.ExtraWeights(a, b), true)
	add(runcode.WeightsDiffer, changed.Replies(a, b), true)
	add(runcode.EngineDiffers, changed.Engine(a, b), a.Engine == b.Engine)
	add(runcode.PromptsDiffer, changed.Prompts(a, b), true)
	return warnings
}

// warnings gives the comparison's own, each kind once, and then those of the two sides.
func warnings(a, b folder, matches []couple, alone []string) notice.List {
	all := notice.List{}
	add := func(code notice.Code, format string, args ...any) {
		w := notice.New(code, format, args...)
		if !slices.Contains(all, w) {
			all = append(all, w)
		}
	}
	for _, m := range matches {
		x, y := m.a.Runs, m.b.Runs
		switch {
		case len(x) == 0 || len(y) == 0:
			continue
		case len(x) == 1 && len(y) == 1:
			add(runcode.SingleRun, "With one run on each side, the spread between runs is assumed: %g %%, and %g %% for p90 and p99. Only a large change can be resolved.%s",
				100*assumedSpread, 100*assumedTailSpread, repeatAdvice(m))
		case len(x) == 1 || len(y) == 1:
			add(runcode.SingleRun, "One side is a single run, whose run-to-run spread is unknown, and is taken to be the other side's.")
		}
		for _, w := range hiddenChanges(x[0].Setup.Setup, y[0].Setup.Setup) {
			add(w.Code, "%s", w.Message)
		}
		if x[0].MethodVersion != y[0].MethodVersion {
			add(runcode.MethodChanged, "The two sides' figures were worked out by different versions of wattmark's method.")
		}
		s := x[0].Requests.TokenSource
		t := y[0].Requests.TokenSource
		if s != nil && t != nil && *s != *t {
			add(runcode.TokensCountedOtherwise, "A's tokens were counted from %s and B's from %s, which may itself change the figures for a token.", *s, *t)
		}
		if x[0].Requests.Sent != y[0].Requests.Sent {
			add(runcode.WorkDiffers, "The two sides sent different numbers of requests, so totals and seconds are not of the same work; go by the figures for a token or a request.")
		}
		for _, r := range []*result.Result{x[0], y[0]} {
			if err := store.ReadConfig(r.Dir, new(map[string]any)); err != nil {
				add(runcode.SettingsUnread, "A config.json cannot be read, so the list of what differs is wrong about the settings.")
			}
		}
	}
	if len(alone) > 0 {
		add(runcode.Unmatched, "These experiments have no counterpart, and are neither compared nor gated: %s.", notice.SomeOf(alone))
	}
	if len(matches) > 1 {
		add(runcode.ManyPairs, "Each of the %d pairs is judged alone, so where nothing changed, about one verdict in twenty will still say that it did.", len(matches))
	}
	addSide := func(letter string, f folder) {
		if f.leftOut > 0 {
			add(runcode.RunsLeftOut, "%s: runs that are not complete are left out, %d in all.", letter, f.leftOut)
		}
		for _, w := range f.warnings {
			if w.Code != runcode.SingleRun {
				add(w.Code, "%s: %s", letter, w.Message)
			}
		}
	}
	addSide("A", a)
	addSide("B", b)
	return all
}
