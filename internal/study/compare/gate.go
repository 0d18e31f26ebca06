package compare

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/study"
)

// A Limit is a change in a metric, as a fraction, and the direction in which passing it fails.
type Limit struct {
	Metric    string
	Direction string // aggregate.Above or aggregate.Below
	Change    float64
}

// ParseLimit reads METRIC=N%. The percent sign is needed, since 0.05 could be meant either
// way, and so is a lower limit's own sign, since 5 % could be a fall or a gain.
func ParseLimit(direction, text string) (Limit, error) {
	metric, amount, _ := strings.Cut(strings.ReplaceAll(text, " ", ""), "=")
	digits, isPercent := strings.CutSuffix(amount, "%")
	percent, err := strconv.ParseFloat(digits, 64)
	below := direction == aggregate.Below
	known := slices.Contains(study.Metrics(), metric)
	isRate := known && study.Rising(metric)
	example := metric + "=5%"
	if isRate {
		example = metric + "=-5%"
	}
	switch {
	case !known:
		return Limit{}, fmt.Errorf("%.60q is not a metric; give one of %s", metric, strings.Join(study.Metrics(), ", "))
	case isRate && !below:
		return Limit{}, notice.Errorf("this gate trips on a rise, so one on %s would pass every slowdown", metric).
			Fix("give %s", runsetting.FailBelow.To(example))
	case below && !isRate:
		return Limit{}, notice.Errorf("this gate trips on a fall, so one on %s would pass every regression", metric).
			Fix("give %s", runsetting.FailAbove.To(example))
	case !isPercent || err != nil || math.IsNaN(percent) || math.IsInf(percent, 0) || percent <= -100:
		return Limit{}, fmt.Errorf("%.60q needs a percentage above -100; write it like %s", text, example)
	case below && percent > 0 && !strings.HasPrefix(digits, "+"):
		return Limit{}, fmt.Errorf("%.60q needs a sign; write -%g%% to allow a fall of that much, or +%[2]g%% to demand a gain", text, percent)
	}
	return Limit{metric, direction, percent / 100}, nil
}

// judge holds every pair to every limit.
func judge(pairs []aggregate.Pair, limits []Limit) []aggregate.Gate {
	gates := []aggregate.Gate{}
	for _, l := range limits {
		for i, p := range pairs {
			gates = append(gates, judgeOne(aggregate.Gate{Metric: l.Metric, Direction: l.Direction, Limit: l.Change, Pair: i}, p))
		}
	}
	return gates
}

// judgeOne trips a gate only if the whole interval is past its limit. It passes one only
// if none of it is, and the sides did the same work.
func judgeOne(g aggregate.Gate, p aggregate.Pair) aggregate.Gate {
	change := p.Metrics[g.Metric].Change
	e := change.Estimate
	if e == nil {
		g.Reason = change.Reason
		return g
	}
	uneven := unevenFailures(p)
	fewer := fewerRequests(p, g.Metric)
	switch {
	case g.Beyond(e.Low) && g.Beyond(e.High):
		g.Tripped = new(true)
	case uneven != "":
		g.Reason = uneven + "; wattmark report gives the errors to mend"
	case p.Unfair != "":
		g.Reason = p.Unfair + "; give both sides the same work, at a load that they can serve"
	case fewer != "":
		g.Reason = fewer
	case g.Beyond(e.Low) || g.Beyond(e.High):
		g.Reason = fmt.Sprintf("its change is from %+.1f to %+.1f %%, which does not rule that out; measure more runs or longer ones, or widen the limit", 100*e.Low, 100*e.High)
	default:
		g.Tripped = new(false)
	}
	return g
}
