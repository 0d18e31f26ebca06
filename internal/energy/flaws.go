package energy

import (
	"time"

	"github.com/wattmark/wattmark/internal/notice"
)

// flaws is what a reader must be told about a measurement. Times are in seconds.
type flaws struct {
	restarted  float64 // filled in where a counter failed
	gaps       float64 // filled in between power readings
	silence    float64 // the longest that a sound counter showed nothing new
	blindEdges float64
	slowEdges  float64 // the part of those that a slow sensor always leaves
	held       float64 // the longest time on one value
	smear      float64
	aliased    Sensing // set if the readings may have missed the load
}

func (f flaws) plus(o flaws) flaws {
	return flaws{
		restarted:  f.restarted + o.restarted,
		gaps:       f.gaps + o.gaps,
		silence:    max(f.silence, o.silence),
		blindEdges: f.blindEdges + o.blindEdges,
		slowEdges:  f.slowEdges + o.slowEdges,
		held:       max(f.held, o.held),
		smear:      max(f.smear, o.smear),
		aliased:    max(f.aliased, o.aliased),
	}
}

func (f flaws) findings() notice.List {
	var found notice.List
	if f.restarted > 0 {
		found.Add(notice.CounterRestart, "its energy counter restarted, stepped back, stalled or jumped; %.2f s are filled in from the power beside them, and the interval is wider for it", f.restarted)
	}
	if f.gaps > 0 {
		found.Add(notice.SensorGap, "it gave no readings for %.2f s; they are filled in from the power beside them, and the interval is wider for it", f.gaps)
	} else if f.silence > 0 && f.restarted == 0 {
		found.Add(notice.SensorGap, "it gave no new reading for %.1f s; the counter covers that time, but not when in it the energy was drawn", f.silence)
	}
	if f.blindEdges > 0 {
		found.Add(notice.EdgeUnmeasured, "no reading covers %.2f s at the edge of the window; they are filled in from the power inside it, and the interval is wider for it", f.blindEdges)
	}
	if f.smear > 0 {
		found.Add(notice.PowerAveraged, "it has no usable energy counter, and its power may be the mean of the last %s; that lag is allowed for, but short work is blurred", Duration(f.smear).Round(time.Millisecond))
	}
	if f.held > 0 {
		found.Add(notice.SensorStuck, "its reading sat on one value for %.1f s; the sensor may be stuck, and then the value is wrong", f.held)
	}
	const remedy = "so a short or periodic load can be misjudged by more than the interval; read its energy counter, or repeat the work with random gaps"
	switch f.aliased {
	case SensesPart:
		found.Add(notice.PowerAliasing, "its power is integrated, but this model senses only a quarter of the time, %s", remedy)
	case SensesUnsure:
		found.Add(notice.PowerAliasing, "its power is integrated, and some cards (A100, H100) sense only a quarter of the time, %s", remedy)
	}
	return found
}
