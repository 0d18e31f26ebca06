package page

import (
	"cmp"
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/result/sketch"
	"github.com/wattmark/wattmark/internal/view/report"
)

// Run is what is known of one run.
type Run struct {
	*result.Result
	Folder string
	// Sketch is nil if the tables could not be read, and Unsketched then says why.
	Sketch     *sketch.Sketch
	Unsketched error
	// Settings is the whole of config.json.
	Settings spec.Document
	Config   Config
}

// headed is an article with no sections yet.
func (r Run) headed() *Article {
	e := r.Energy
	a := &Article{
		Title: report.Subject(r.Result), Folder: r.Folder, Methods: r.methods(),
		group: basisOf(e.Scope, e.Basis), status: r.standing(), lead: report.EnergyFigures(r.Result)[0],
	}
	r.heading(a)
	r.addCards(a)
	return a
}

// Article shows the run.
func (r Run) Article() *Article {
	e := r.Energy
	a := r.headed()
	a.add("Before you quote these figures", block{Warnings: r.Warnings})
	if r.Sketch == nil {
		a.add("Charts", text("There are none: %v.", r.Unsketched))
	} else {
		a.add("Over time", r.timelines()...)
		a.Readings = r.readings()
	}
	a.add("Energy", r.energy()...)
	if r.Requests.Sent > 0 {
		a.add("Energy against length", r.lengths()...)
		a.add("Quality", tables(r.quality()))
		a.add("Latency", r.latency()...)
		a.add("Requests", tables(r.throughput(), r.failures()), tables(r.limits()), tables(r.models(), r.replicas()))
	}
	a.add("The server's own metrics", tables(figureTable("Energy per output token", basisOf(e.Scope, e.Basis), report.ModelFigures(r.Result))), tables(r.servers()))
	a.add("GPU telemetry", r.telemetry()...)
	a.add("From the engine's log", block{Log: r.EngineLog})
	a.add("Setup", tables(r.setup()), tables(settingsTable("All settings", r.Settings.Flat())))
	return a
}

// Live reports whether the run is still going.
func (r Run) Live() bool { return report.StillRunning(r.Result) }

func (r Run) standing() string {
	if r.Live() {
		return "still going"
	}
	return string(r.Status)
}

func (r Run) heading(a *Article) {
	if start := r.Window.Start; start != nil {
		a.Facts = append(a.Facts, start.UTC().Format(time.DateTime)+" UTC")
	}
	if r.Requests.Sent > 0 {
		a.Facts = append(a.Facts, report.Counted(r.Requests.Sent, "request"))
	}
	if seconds := r.Window.Seconds; seconds != nil {
		a.Facts = append(a.Facts, duration(*seconds))
	}
	a.Facts = append(a.Facts, r.standing())
	switch {
	case r.Live():
		a.Alerts = append(a.Alerts, "The run is still going. These are its figures so far.")
	case r.Status == journal.Failed:
		a.Alerts = append(a.Alerts, "The run failed: "+r.Error)
	case r.Status == journal.Interrupted:
		a.Alerts = append(a.Alerts, "The run was interrupted. The figures cover only a part of it.")
	}
	a.alertOf("", r.Energy.Basis)
}

func (r Run) addCards(a *Article) {
	e := r.Energy
	if r.Requests.Sent > 0 {
		a.Cards = append(a.Cards, figureCard("Energy "+a.lead.Name, a.lead.Figure, a.lead.Unit, a.group))
	}
	if kWh := e.TotalKWh.Estimate; kWh != nil && kWh.Value >= 1 {
		a.Cards = append(a.Cards, figureCard("Total energy", e.TotalKWh, "kWh", a.group))
	} else if e.TotalJ.Estimate != nil || r.Requests.Sent == 0 {
		a.Cards = append(a.Cards, figureCard("Total energy", e.TotalJ, "J", a.group))
	}
	if e.TotalJ.Estimate != nil {
		a.Cards = append(a.Cards, figureCard("Mean power", e.MeanW, "W", a.group))
	}
	if l := r.LatencyMS.Request; l != nil {
		a.Cards = append(a.Cards, card{
			Name: "Median latency", Value: report.FormatNumber(l.P50), Unit: "ms",
			Under: "p99 " + report.FormatNumber(l.P99) + " ms", Basis: r.timedBy(),
		})
	} else if r.Requests.Sent == 0 && e.TotalJ.Estimate != nil {
		a.Cards = append(a.Cards, figureCard("Energy above idle", e.AboveIdleJ, "J", a.group))
	}
}

// duration adds a larger unit where that helps.
func duration(seconds float64) string {
	const long = 600
	if seconds < 1 {
		return report.FormatNumber(1000*seconds) + " ms"
	}
	if seconds < long {
		return report.FormatNumber(seconds) + " s"
	}
	return report.FormatNumber(seconds) + " s (" + report.Span(seconds) + ")"
}

func (r Run) imported() bool { return r.Setup.Command == "import" }

// timedBy is the basis of the requests' times, which is not the energy's.
func (r Run) timedBy() string {
	if r.imported() {
		return "from the log"
	}
	return "timed by wattmark"
}

func (r Run) energy() []block {
	e := r.Energy
	if len(e.Devices) == 0 {
		return nil // the card has the reason
	}
	totals := figureTable("Energy", basisOf(e.Scope, e.Basis), report.EnergyFigures(r.Result))
	var phases *table
	if a := e.Attribution; a != nil {
		phases = figureTable("By phase", basisOf(e.Scope, &a.Basis), report.PhaseFigures(e))
		phases.Note = "No sensor sees this split."
	}
	var wall *table
	if e.Wall != nil {
		rows, note := report.WallFigures(r.Result)
		wall = figureTable(report.WallTitle, report.BasisName(&e.Wall.Basis), rows)
		wall.Note = note
	}
	return []block{tables(totals, phases), tables(wall), tables(footprintTable(r.Footprint, r.Requests.Sent > 0 && !r.Setup.NoOutput)), tables(r.devices())}
}

func footprintTable(f result.Footprint, perToken bool) *table {
	all, note := report.FootprintFigures(f, perToken)
	t := figureTable("Footprint", report.BasisName(f.Basis), all)
	t.Note = note
	return t
}

// devices cannot be sorted, as its rows may differ in basis.
func (r Run) devices() *table {
	t := &table{Title: "Devices", Folded: len(r.Energy.Devices) > manyDevices, Columns: []column{
		words("Device"), words("Model"), figureColumn("Energy", "J"), figureColumn("Idle", "W"), numbers("Peak in the window", "W"), words("Basis"), words("Read by"), numbers("Updates every", "ms"),
	}}
	for i, d := range r.Energy.Devices {
		peak := unknownCell("no reading of it in the window is at hand")
		if r.Sketch != nil && i < len(r.Sketch.PeaksW) && d.TotalJ.Estimate != nil {
			peak = optionalCell(&r.Sketch.PeaksW[i], peak.reason)
		}
		t.add(textCell(d.Label()), textCell(d.Name), figureCell(d.TotalJ), figureCell(d.IdleW), peak,
			textCell(string(d.Basis)), textCell(d.Sensor+" "+string(d.Method)), optionalCell(d.UpdatePeriodMS, "it changed too seldom to tell"))
		for _, s := range d.Slices {
			name := textCell(d.Label() + ", slice " + s.Instance)
			name.Indented = true
			if s.Chosen {
				name.Under = "chosen"
			}
			t.add(name, textCell(cmp.Or(s.Profile, "MIG")), figureCell(s.TotalJ), cell{}, cell{}, textCell(string(s.Basis)), textCell(s.Method), cell{})
		}
	}
	return t
}

func (r Run) setup() *table {
	t := &table{Title: "What was run", Columns: []column{words("Part"), words("Value")}}
	add := func(name, value string) {
		if value != "" {
			t.add(textCell(name), textCell(value))
		}
	}
	s := r.Setup
	add("Model", s.Model)
	add("Name", s.Name)
	add("Engine", spaced(s.Engine, s.EngineVersion))
	add("Serving mode", s.ServingMode)
	add("Interface", s.Interface)
	add("Runner", s.Runner)
	add("Image", spaced(s.Image, s.ImageDigest))
	add("Server", s.URL)
	add("API", s.EndpointType)
	add("Dataset", s.Dataset)
	add("Prompts", s.Prompts)
	if s.ActiveParameters > 0 {
		add("Active parameters", report.FormatCount(int(s.ActiveParameters)))
	}
	if flops := r.Compute.FLOPs.Estimate; flops != nil {
		add("FLOPs", fmt.Sprintf("%.3g (%s)", flops.Value, r.Compute.FLOPsBasis))
	}
	for _, set := range deviceSets(r.Result) {
		add("Hardware", set.String())
		add("Sensor's accuracy", set.accuracyNote())
	}
	if r.ExitStatus != nil {
		add("Exit status", fmt.Sprint(*r.ExitStatus))
	}
	add("Host", s.Host)
	add("Platform", s.Platform)
	add("Made by", fmt.Sprintf("%s, method version %d", spaced("wattmark", s.Command)+bracketed(s.Wattmark), r.MethodVersion))
	return t
}
