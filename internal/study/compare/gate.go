package compare

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/study"
)

// A Limit is a value, and the direction in which passing it fails. In a comparison the value is a
// change in the metric, as a fraction.
type Limit struct {
	Metric    string
	Direction string // aggregate.Above or aggregate.Below
	Value     float64
}

func (l Limit) passedBy(v float64) bool {
	if l.Direction == aggregate.Below {
		return v < l.Value
	}
	return v > l.Value
}

// splitLimit takes METRIC=AMOUNT apart, and refuses a direction in which the metric gets better.
// The error then shows the example amount of the other.
func splitLimit(direction, text, exampleAbove, exampleBelow string) (metric, amount string, err error) {
	metric, amount, _ = strings.Cut(strings.ReplaceAll(text, " ", ""), "=")
	below := direction == aggregate.Below
	switch {
	case result.IsOwnScore(metric): // only the user knows which way it gets better
	case !slices.Contains(study.Metrics(), metric):
		err = fmt.Errorf("%.60q is not a metric; give one of %s, or score_NAME", metric, strings.Join(study.Metrics(), ", "))
	case study.Rising(metric) && !below:
		err = notice.Errorf("this gate trips on a rise, so one on %s would pass every slowdown", metric).
			Fix("give %s", runsetting.FailBelow.To(metric+"="+exampleBelow))
	case !study.Rising(metric) && below:
		err = notice.Errorf("this gate trips on a fall, so one on %s would pass every regression", metric).
			Fix("give %s", runsetting.FailAbove.To(metric+"="+exampleAbove))
	}
	return metric, amount, err
}

// ParseLimit reads METRIC=N%. The percent sign is needed, since 0.05 could be meant either
// way, and so is a lower limit's own sign, since 5 % could be a fall or a gain.
func ParseLimit(direction, text string) (Limit, error) {
	examples := map[string]string{aggregate.Above: "5%", aggregate.Below: "-5%"}
	metric, amount, err := splitLimit(direction, text, examples[aggregate.Above], examples[aggregate.Below])
	if err != nil {
		return Limit{}, err
	}
	digits, isPercent := strings.CutSuffix(amount, "%")
	percent, err := strconv.ParseFloat(digits, 64)
	switch {
	case !isPercent || err != nil || math.IsNaN(percent) || math.IsInf(percent, 0) || percent <= -100:
		return Limit{}, fmt.Errorf("%.60q needs a percentage above -100; write it like %s=%s, or set a budget with wattmark check", text, metric, examples[direction])
	case direction == aggregate.Below && percent > 0 && !strings.HasPrefix(digits, "+"):
		return Limit{}, fmt.Errorf("%.60q needs a sign; write -%g%% to allow a fall of that much, or +%[2]g%% to demand a gain", text, percent)
	}
	return Limit{metric, direction, percent / 100}, nil
}

// judge holds every pair to every limit.
func judge(pairs []aggregate.Pair, limits []Limit) []aggregate.Gate {
	gates := []aggregate.Gate{}
	for _, l := range limits {
		for i, p := range pairs {
			gates = append(gates, judgeOne(l, i, p))
		}
	}
	return gates
}

// judgeOne trips a gate only if the whole interval is past its limit. It passes one only
// if none of it is, and the sides did the same work.
func judgeOne(l Limit, index int, p aggregate.Pair) aggregate.Gate {
	g := aggregate.Gate{Metric: l.Metric, Direction: l.Direction, Limit: l.Value, Pair: index}
	change := p.Metrics[g.Metric].Change
	e := change.Estimate
	if e == nil {
		g.Reason = change.Reason
		return g
	}
	uneven := unevenFailures(p)
	fewer := fewerRequests(p, g.Metric)
	switch {
	case l.passedBy(e.Low) && l.passedBy(e.High):
		g.Tripped = new(true)
	case uneven != "":
		g.Reason = uneven + "; wattmark report gives the errors to mend"
	case p.Unfair != "" && !result.IsScore(l.Metric): // the same questions are the same work
		g.Reason = p.Unfair + "; give both sides the same work, at a load that they can serve"
	case fewer != "":
		g.Reason = fewer
	case l.passedBy(e.Low) || l.passedBy(e.High):
		g.Reason = fmt.Sprintf("its change is from %+.1f to %+.1f %%, which does not rule that out; %s, or widen the limit", 100*e.Low, 100*e.High, howToNarrow(l.Metric))
	default:
		g.Tripped = new(false)
	}
	return g
}
