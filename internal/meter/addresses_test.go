package meter

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/fullcatalog"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A node is a machine around a simulated card, with a page for each way of reading it.
type node struct {
	card *sim.Card
	zero time.Time
	// refresh is that of every page but DCGM's.
	refresh time.Duration
	// outlets is how many share the machine's power, of which the wall's meters see one.
	outlets float64
	stuckW  float64 // what the wall's meters say whatever is drawn, if not 0
	dead    bool    // the wall's meters
	// mu guards those three, which a test changes while the pages are read.
	mu sync.Mutex
}

const restOfNodeW, supplyLoss = 180, 1.08

func newNode(seed uint64, refresh time.Duration) *node {
	return &node{card: sim.NewCard(sim.DefaultSensor(), seed), zero: time.Now(), refresh: refresh, outlets: 1}
}

func (n *node) wallJ(from, to time.Time) float64 {
	return (n.card.Energy(from, to) + restOfNodeW*to.Sub(from).Seconds()) * supplyLoss
}

func (n *node) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n.mu.Lock()
	defer n.mu.Unlock()
	last := n.zero.Add(time.Since(n.zero).Truncate(n.refresh))
	before := last.Add(-n.refresh)
	cardJ := 1e6 + n.card.Energy(n.zero, last)
	cardW := n.card.Energy(before, last) / n.refresh.Seconds()
	wallW := math.Round(n.wallJ(before, last) / n.refresh.Seconds() / n.outlets)
	wallW = cmp.Or(n.stuckW, wallW)
	if n.dead {
		wallW = 0
	}
	now := n.card.Read(time.Now())
	fmt.Fprint(w, map[string]string{
		"/dcgm":   fmt.Sprintf("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION{gpu=\"0\",UUID=\"GPU-a\"} %f\n", 1000*now.CounterJ),
		"/triton": fmt.Sprintf("nv_energy_consumption{gpu_uuid=\"GPU-a\"} %f\nnv_gpu_power_usage{gpu_uuid=\"GPU-a\"} %f\n", cardJ, cardW),
		"/amd":    fmt.Sprintf("gpu_energy_consumed{gpu_id=\"0\",serial_number=\"A\"} %g\n", 1e6*cardJ),
		"/macmon": fmt.Sprintf("macmon_gpu_power_watts %f\nmacmon_cpu_power_watts %f\n", 0.75*cardW, 0.25*cardW),
		"/plug":   fmt.Sprintf("plug_watts %f\nplug_wh_total %f\n", wallW, math.Floor(n.wallJ(n.zero, last)/3600)),

		"/redfish/v1/Chassis/1": `{"Id": "1", "Power": {"@odata.id": "/power"}}`,
		"/power":                fmt.Sprintf(`{"PowerControl": [{"PowerConsumedWatts": %f}]}`, wallW),
	}[r.URL.Path])
}

const (
	here       = "http://127.0.0.1"
	controller = here + "/redfish/v1/Chassis/1"
)

// choice reads the node's pages of those names, and those meters.
func (n *node) choice(t *testing.T, pages string, meters ...string) Choice {
	c := Choice{Transport: testbench.InProcess{Handler: n}, Catalog: fullcatalog.All()[len(fullcatalog.All())-2:]}
	c.DefaultMetricsURL = here + "/none"
	for page := range strings.FieldsSeq(pages) {
		c.MetricsURLs = append(c.MetricsURLs, here+"/"+page)
	}
	var err error
	c.Meters, err = fullcatalog.ParseMeters("--meter", meters)
	testbench.Must(t, err)
	return c
}

// measure loads the card for a while, with rest on both sides. The load varies by the second.
func (n *node) measure(t *testing.T, c Choice, seed uint64, length time.Duration, meanwhile func()) (res *result.Result, from, to time.Time) {
	random := rand.New(rand.NewPCG(seed, 3))
	time.Sleep(n.refresh + time.Duration(random.Int64N(int64(n.refresh))))
	sensors, err := RequireSensors(t.Context(), c)
	testbench.Must(t, err)
	b := &bench{}
	recorder, err := Start(journal.Header{}, sensors, b)
	testbench.Must(t, err)
	time.Sleep(6 * time.Second)
	recorder.Record(journal.Record{Baseline: &journal.Span{From: time.Second, To: recorder.Now()}})
	n.mu.Lock()
	meanwhile()
	n.mu.Unlock()
	from = time.Now()
	for time.Since(from) < length {
		n.card.Draw(400 + 20*random.Float64())
		time.Sleep(time.Second)
	}
	n.card.Rest()
	to = time.Now()
	recorder.Record(journal.Record{Window: &journal.Window{From: recorder.At(from), To: new(recorder.At(to))}})
	testbench.Must(t, recorder.Settle(t.Context(), recorder.Now()))
	recorder.Stop()
	recorder.Record(journal.Record{End: &journal.End{Status: journal.Complete}})
	run, err := tally.Compute(b.memory.Log(), "")
	testbench.Must(t, err)
	return &run.Result, from, to
}

func wantNear(t *testing.T, f figures.Figure, truth, percent float64) {
	t.Helper()
	e := f.Estimate
	if e == nil {
		t.Fatalf("no figure: %s", f.Reason)
	}
	if math.Abs(e.Value/truth-1) > percent/100 {
		t.Errorf("%+v is over %g %% from %.0f", *e, percent, truth)
	}
	if truth < e.Low || truth > e.High {
		t.Errorf("%+v does not hold %.0f", *e, truth)
	}
}

func wantText(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %v, want %q", got, want)
	}
}

func TestPagesAndMetersAtTheirOwnPace(t *testing.T) {
	for name, c := range map[string]struct {
		page, meter     string
		refresh, length time.Duration
		scope           string
	}{
		"Triton":            {"triton", "", 2 * time.Second, time.Minute, "[gpu] measured"},
		"AMD's exporter":    {"amd", "", 15 * time.Second, 5 * time.Minute, "[gpu] measured"},
		"macmon":            {"macmon", "", time.Second, time.Minute, "[gpu] modelled"},
		"a plug's power":    {"", here + "/plug,metric=plug_watts", time.Second, time.Minute, "[wall] measured"},
		"a plug's counter":  {"", here + "/plug,metric=plug_wh_total", time.Second, 5 * time.Minute, "[wall] measured"},
		"a controller":      {"", controller, time.Second, time.Minute, "[wall] measured"},
		"a slow controller": {"", controller, 20 * time.Second, 10 * time.Minute, "[wall] measured"},
	} {
		for seed := range testbench.Cases(t, 5) {
			t.Run(fmt.Sprint(name, seed), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					n := newNode(seed, c.refresh)
					res, from, to := n.measure(t, n.choice(t, c.page, strings.Fields(c.meter)...), seed, c.length, func() {})
					truth := n.card.Energy(from, to)
					if c.meter != "" {
						truth = n.wallJ(from, to)
					}
					wantNear(t, res.Energy.TotalJ, truth, 5)
					wantText(t, fmt.Sprint(res.Energy.Scope, " ", *res.Energy.Basis, " ", res.Energy.Wall), c.scope+" <nil>")
				})
			})
		}
	}
}

func TestTheWallStandsBesideTheCard(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*node)
		reason string // for the wall's null
	}{
		"sound":                      {change: func(*node) {}},
		"the controller fails":       {func(n *node) { n.dead = true }, "0 W"},
		"it sees one of two outlets": {func(n *node) { n.outlets = 2 }, "they do not cover them"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := newNode(1, time.Second)
				res, from, to := n.measure(t, n.choice(t, "dcgm", controller), 1, 30*time.Second, func() { c.change(n) })
				e := res.Energy
				wantNear(t, e.TotalJ, n.card.Energy(from, to), 1)
				wantText(t, fmt.Sprint(e.Scope, len(e.ByKind), len(e.Devices), len(res.Setup.Hardware), len(res.Gaps)), "[gpu] 1 1 1 0")
				if c.reason == "" {
					wantNear(t, e.Wall.TotalJ, n.wallJ(from, to), 3)
					return
				}
				wantText(t, e.Wall.TotalJ.Reason, c.reason)
				wantText(t, res.Warnings, string(notice.WallMeter))
				if res.Warnings.Has(notice.SensorLost) {
					t.Errorf("the wall's fault casts doubt on the card: %v", res.Warnings)
				}
			})
		})
	}
}

func TestAWallThatMissesTheLoadHasNoFigure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(1, time.Second)
		n.stuckW = 900
		res, _, _ := n.measure(t, n.choice(t, "dcgm", controller), 1, 3*time.Minute, func() {})
		wantText(t, res.Energy.Wall.TotalJ.Reason, "its reading never moved")
	})
}

// BehindASlowWall is a quick card's exporter, and a wall meter that refreshes once a minute.
func BehindASlowWall(t *testing.T) Choice {
	return newNode(1, time.Minute).choice(t, "dcgm", controller)
}

// A fixed source lists one device.
type fixed struct {
	cardSource
	device sensor.Device
}

func (f fixed) Devices() []sensor.Device { return []sensor.Device{f.device} }

func TestWhatTwoSensorsSeeCountsOnce(t *testing.T) {
	n := newNode(1, time.Second)
	const plug = here + "/plug,metric=plug_watts"
	driver := sensor.Definition{Name: "driver", Reads: sensor.GPU, Vendor: sensor.AMD, Auto: true}
	driver.Open = func(context.Context, sensor.Machine) (sensor.Source, error) {
		return fixed{device: sensor.Device{ID: "GPU-b", Index: "0", Kind: sensor.GPU, Vendor: sensor.AMD, Sensor: "driver"}}, nil
	}
	for _, c := range []struct{ sensors, pages, meters, want string }{
		{"", "triton dcgm", "", "gpu dcgm."},
		{"", "amd amd", "", "gpu prometheus."},
		{"driver", "amd", "", "gpu driver."},
		{"driver", "triton", "", "gpu driver. gpu prometheus."},
		{"", "", controller + " " + controller, "gpu driver. wall redfish."},
		{"", "triton", plug + " " + here + "/amd,metric=gpu_energy_consumed,unit=uJ,kind=dram", "gpu prometheus. dram prometheus. wall prometheus."},
		{"redfish", "", controller, "wall redfish."},
		{"redfish", "", "", "the sensor setting redfish needs an address; give it with the meter setting"},
		{"", "", controller + " " + plug, "the meter setting names both a controller and a page, which could count one machine twice; keep one sort"},
		{"driver", "", plug + ",kind=gpu", "the meter setting names plug_watts, which may be of GPU 0, as driver reads that; keep one of the two"},
	} {
		choice := n.choice(t, c.pages, strings.Fields(c.meters)...)
		choice.Sensors = strings.Fields(c.sensors)
		choice.Catalog = append(choice.Catalog, driver)
		var got []string
		sensors, err := RequireSensors(t.Context(), choice)
		if err != nil {
			got = append(got, err.Error())
		} else {
			for _, d := range sensors.Devices() {
				got = append(got, fmt.Sprintf("%s %s.", d.Kind, d.Sensor))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
