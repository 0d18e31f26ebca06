package page

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/result/sketch"
	"github.com/wattmark/wattmark/internal/view/chart"
)

// This file hands a run's readings to the page's script, which zooms its timelines.

// MostReadings is how many readings of power the page of one result holds. It covers two hours of
// eight cards that update ten times a second, and keeps any run's page under 5 MB.
const MostReadings = 640_000

// readings is a sketch.Series as zoom.js reads it.
type readings struct {
	Step     float64 `json:"step"`
	Decimals int     `json:"decimals"`
	// Packed has two varints for each sample. The first, signed, is the change in the milliseconds
	// between samples. The second is 0 for a gap, and else 1 more than the zigzag code of the
	// change in the value, in units of its last decimal.
	Packed []byte `json:"packed"`
}

func pack(s sketch.Series, decimals int) readings {
	out := readings{Step: s.Step, Decimals: decimals, Packed: []byte{}}
	var at, interval, value int64
	for _, sample := range s.Samples {
		ms := int64(math.Round(1000 * sample.At))
		out.Packed = binary.AppendVarint(out.Packed, ms-at-interval)
		interval = ms - at
		at = ms
		if math.IsNaN(sample.Value) {
			out.Packed = append(out.Packed, 0)
			continue
		}
		change := int64(math.Round(sample.Value*math.Pow10(decimals))) - value
		zigzag := uint64(change<<1 ^ change>>63)
		out.Packed = binary.AppendUvarint(out.Packed, zigzag+1)
		value += change
	}
	return out
}

// wattDecimals keeps a tenth of a watt, or for a small device four digits of its peak.
func wattDecimals(s sketch.Series) int {
	peak := 1.0
	for _, sample := range s.Samples {
		if sample.Value > peak {
			peak = sample.Value
		}
	}
	return max(1, 3-int(math.Log10(peak)))
}

// readings has the devices' series, then the sums', and last the requests'.
func (r Run) readings() (all []readings) {
	d := r.Sketch.Detail
	if d == nil {
		return nil
	}
	for _, s := range slices.Concat(d.Power, d.Sums) {
		all = append(all, pack(s, wattDecimals(s)))
	}
	return append(all, pack(d.InFlight, 0))
}

// A zoom is what the script needs to draw a part of a timeline. Times are in seconds.
type zoom struct {
	Title    string       `json:"title"`
	Subtitle string       `json:"subtitle"`
	Origin   string       `json:"origin"`
	From     float64      `json:"from"`
	To       float64      `json:"to"`
	Regions  []zoomRegion `json:"regions"`
	Panels   []zoomPanel  `json:"panels"`
}

type zoomRegion struct {
	Name  string      `json:"name"`
	From  float64     `json:"from"`
	To    float64     `json:"to"`
	Color chart.Color `json:"color"`
}

// A zoomPanel shows the sum of some of the article's readings, given by their places.
type zoomPanel struct {
	Name   string      `json:"name"`
	Label  string      `json:"label"`
	Unit   string      `json:"unit"`
	Color  chart.Color `json:"color"`
	Series []int       `json:"series"`
	// Means says that the values are each step's mean, and not readings.
	Means bool `json:"means"`
}

// JSON is the zoom as the figure carries it.
func (z *zoom) JSON() (string, error) {
	data, err := json.Marshal(z)
	return string(data), err
}

func (r Run) zoom(whole chart.Chart, c clock, panels ...zoomPanel) *zoom {
	if r.Sketch.Detail == nil || len(panels) == 0 {
		return nil
	}
	z := &zoom{Title: whole.Title, Subtitle: whole.Subtitle, Origin: r.timeOrigin(), From: c.from, To: c.to, Panels: panels, Regions: []zoomRegion{}}
	for _, region := range whole.Regions {
		z.Regions = append(z.Regions, zoomRegion{region.Name, region.From * c.unit, region.To * c.unit, region.Color})
	}
	return z
}

func (r Run) zoomOfDevice(device int) zoomPanel {
	return zoomPanel{Name: r.Sketch.Run.Devices[device].Label(), Label: "Power (W)", Unit: "W", Color: chart.Blue, Series: []int{device}}
}

func (r Run) zoomOfSum(sum int, name string) zoomPanel {
	devices := r.Sketch.Whole.Sums[sum].Devices
	p := r.zoomOfDevice(devices[0])
	p.Name = name
	p.Series = devices
	d := r.Sketch.Detail
	if d != nil && d.Sums[sum].Step > 0 {
		p.Series = []int{len(d.Power) + sum}
		p.Means = true
	}
	return p
}

func (r Run) zoomOfRequests() zoomPanel {
	last := len(r.Sketch.Run.Devices) + len(r.Sketch.Whole.Sums)
	return zoomPanel{Name: "Requests", Label: "Requests in flight", Unit: "in flight", Color: chart.Green, Series: []int{last}}
}

// thinning says what the zoom lacks, if anything.
func (r Run) thinning() string {
	d := r.Sketch.Detail
	var p paragraph
	say := func(what string, series ...sketch.Series) {
		at := slices.IndexFunc(series, func(s sketch.Series) bool { return s.Step > 0 })
		if at >= 0 {
			p.say("%s of each %s.", what, duration(series[at].Step))
		}
	}
	say("Peaks survive, as it keeps each device's lowest and highest reading", d.Power...)
	say("A sum of devices is the mean", d.Sums...)
	say("The requests in flight are the fewest and the most", d.InFlight)
	if p == nil {
		return ""
	}
	return fmt.Sprintf("The run is too long for this page to hold whole, so the zoom is thinned. %s wattmark export prints every row.", p)
}
