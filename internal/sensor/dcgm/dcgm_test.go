package dcgm

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/metricspage"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// open serves the pages in turn, and then the last for good.
func open(t *testing.T, pages ...string) (sensor.Source, error) {
	var served atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, pages[min(int(served.Add(1)), len(pages))-1])
	}))
	t.Cleanup(server.Close)
	return Open(t.Context(), server.Client(), server.URL+"/metrics?token=hidden", 1)
}

func show(r sensor.Reading) string {
	number := func(v *float64) any {
		if v == nil {
			return "none"
		}
		return *v
	}
	return fmt.Sprint(number(r.Joules), " J ", number(r.Watts), " W, failed ", r.Err != nil)
}

func TestCardsAreKeyedOnUUID(t *testing.T) {
	source, err := open(t, `# HELP DCGM_FI_DEV_POWER_USAGE Power draw (in W).
# TYPE DCGM_FI_DEV_POWER_USAGE gauge
DCGM_FI_DEV_POWER_USAGE{gpu="0",UUID="GPU-a",modelName="A100",Hostname="n1",DCGM_FI_DRIVER_VERSION="550.1"} 61.5
DCGM_FI_DEV_POWER_USAGE{gpu="0", UUID="GPU-b", hostname="n2", pod="one"} 70
dcgm_power_usage{gpu="10",uuid="GPU-c",simulated="true"} 80
DCGM_FI_DEV_POWER_MGMT_LIMIT{gpu="0",UUID="GPU-a"} 400
some_other_metric{not even valid
`, "DCGM_FI_DEV_POWER_USAGE{gpu=\"0\",UUID=\"GPU-b\",pod=\"two\"} 71 1700000000000\r\nDCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION{UUID=\"GPU-b\"} 1500")
	testbench.Must(t, err)
	var got []string
	for _, d := range source.Devices() {
		got = append(got, strings.Join([]string{d.ID, d.Index, d.Host, d.Name, d.Driver, string(d.Basis)}, "|"))
	}
	if want := "GPU-a|0|n1|A100|550.1|measured GPU-b|0|n2|NVIDIA GPU||measured GPU-c|10|127.0.0.1|NVIDIA GPU||simulated"; strings.Join(got, " ") != want {
		t.Errorf("got %q", got)
	}
	if d := source.Devices()[0]; *d.PowerLimitW != 400 || d.Traits.Averaging != time.Second {
		t.Errorf("got %+v", d)
	}
	readings := source.Read(t.Context(), []int{0, 1})
	if a, b := show(readings[0]), show(readings[1]); a != "none J none W, failed true" || b != "1.5 J 71 W, failed false" {
		t.Errorf("the card that left gave %s, and the one whose pod changed %s", a, b)
	}
}

func TestMIGSlicesCountOnceAndAlwaysTheSame(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		var page strings.Builder
		for _, slice := range rapid.Permutation([]int{1, 2, 3, 4, 5, 6, 7}).Draw(t, "order") {
			fmt.Fprintf(&page, "%s{gpu=\"0\",UUID=\"GPU-a\",GPU_I_PROFILE=\"1g.5gb\",GPU_I_ID=\"%d\"} %d\n", fieldEnergy, slice, 9000+slice)
		}
		cards, err := parsePage(strings.NewReader(page.String()), energyFields(), "")
		if v, _ := cards["GPU-a"].value(fieldEnergy); err != nil || len(cards) != 1 || v != 9001 {
			t.Fatalf("got %v, %v", cards, err)
		}
	})
}

func TestMarksForMissingValuesAreNoSamples(t *testing.T) {
	for _, mark := range []string{"9223372036854775794", "9.223372036854776e+18", "140737488355328.000000", "2147483634", "NaN", "+Inf", "-1"} {
		source, err := open(t, fmt.Sprintf("%s{UUID=\"a\"} %s\n%s{UUID=\"a\"} %[2]s\n%[3]s{UUID=\"b\"} 60\n%[1]s{UUID=\"b\"} %[2]s\n", fieldEnergy, mark, fieldPower))
		testbench.Must(t, err)
		if r := source.Read(t.Context(), []int{0, 1}); show(r[0]) != "none J none W, failed true" || show(r[1]) != "none J 60 W, failed false" {
			t.Errorf("%s: got %s, and %s", mark, show(r[0]), show(r[1]))
		}
	}
}

func TestInstantPowerIsPreferred(t *testing.T) {
	source, err := open(t, fieldPower+"{UUID=\"a\"} 100\n"+fieldInstant+"{UUID=\"a\"} 300\n")
	testbench.Must(t, err)
	if r := source.Read(t.Context(), []int{0})[0]; *r.Watts != 300 || source.Devices()[0].Traits.Averaging != 0 {
		t.Errorf("got %s, %+v", show(r), source.Devices()[0].Traits)
	}
}

func TestWrongPagesAreExplained(t *testing.T) {
	for page, want := range map[string]string{
		"<html>hello</html>":           "lists neither",
		fieldPower + `{gpu="0"} 5`:     "no UUID label",
		fieldPower + `{UUID="a"} many`: "not in Prometheus format",
		strings.Repeat("x", 1<<20+100): "over 1 MiB",
	} {
		if _, err := open(t, page); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%.30q: got %v, want %q and no token", page, err, want)
		}
	}
}

func TestSlicesThatCarryTheirOwnUUIDsCountOnce(t *testing.T) {
	const slices = fieldPower + `{gpu="0",UUID="MIG-a"} 100` + "\n" + fieldPower + `{gpu="0",UUID="MIG-b"} 101` + "\n"
	for _, page := range []string{slices, slices + fieldPower + `{gpu="0",UUID="GPU-a"} 100` + "\n"} {
		source, err := open(t, page)
		testbench.Must(t, err)
		d := source.Devices()
		if slice, _ := d[0].Answers("MIG-b"); len(d) != 1 || slice != 1 || *source.Read(t.Context(), []int{0})[0].Watts != 100 {
			t.Errorf("got %+v", d)
		}
	}
}

func TestACardThatComesLateIsNamed(t *testing.T) {
	const first = fieldPower + `{UUID="a"} 60` + "\n"
	opened, err := open(t, first, first+fieldPower+`{UUID="b"} 60`+"\n")
	testbench.Must(t, err)
	s, _ := opened.(*source)
	if s.Observe(t.Context(), []int{0}); fmt.Sprint(s.Latecomers()) != "[b]" {
		t.Errorf("got %v", s.Latecomers())
	}
}

func observe(t *testing.T, s sensor.Source) sensor.State {
	monitor, _ := s.(sensor.Monitor)
	return monitor.Observe(t.Context(), []int{0})[0]
}

func TestAnInstantPowerOfNothingIsADriverThatLacksIt(t *testing.T) {
	source, err := open(t, fieldPower+`{UUID="a"} 100`+"\n"+fieldInstant+`{UUID="a"} 0.000000`)
	testbench.Must(t, err)
	if r := source.Read(t.Context(), []int{0})[0]; show(r) != "none J 100 W, failed false" || source.Devices()[0].Traits.Averaging == 0 {
		t.Errorf("got %s, %+v", show(r), source.Devices()[0].Traits)
	}
}

func TestTheNamesOfDCGM46AndTheLimitInForce(t *testing.T) {
	source, err := open(t, `DCGM_FI_DEV_BOARD_POWER_RAW_WATTS{UUID="a",DCGM_FI_SYSTEM_DRIVER_VERSION="595.80"} 300
DCGM_FI_DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS{UUID="a"} 500
DCGM_FI_DEV_BOARD_POWER_LIMIT_REQUESTED_WATTS{UUID="a"} 700
DCGM_FI_DEV_GPU_UTIL_RATIO{UUID="a"} 80`)
	testbench.Must(t, err)
	d, r := source.Devices()[0], source.Read(t.Context(), []int{0})[0]
	if got := fmt.Sprintln(show(r), d.Driver, *d.PowerLimitW, observe(t, source).Metrics); got != "none J 300 W, failed false 595.80 500 map[gpu_power_limit:500 gpu_utilization:80]\n" {
		t.Errorf("got %s", got)
	}
	all := allFields()
	for name, field := range otherNames() {
		if all[field] != field {
			t.Errorf("%s stands for %s, which is not read", name, field)
		}
	}
}

func TestAPodsMemoryDoesNotPassForItsSlices(t *testing.T) {
	const slice = `{UUID="GPU-a",GPU_I_PROFILE="3g.40gb",GPU_I_ID="1"`
	source, err := open(t, fieldPower+slice+"} 100\nDCGM_FI_DEV_FB_USED"+slice+"} 1000\nDCGM_FI_DEV_FB_USED"+slice+`,pod="one"} 10`)
	testbench.Must(t, err)
	if got := observe(t, source).Metrics[sensor.MemoryUsed]; math.Abs(got-1.048576) > 1e-9 {
		t.Errorf("got %g GB", got)
	}
}

func TestAModulesCounterIsNotHeldAgainstItsGPUsPower(t *testing.T) {
	type read struct {
		scope          sensor.Scope
		counter, power bool
	}
	for model, want := range map[string]read{
		"NVIDIA H200":        {counter: true, power: true},
		"NVIDIA GH200 480GB": {scope: sensor.Module, counter: true},
		"NVIDIA GB200":       {power: true},
	} {
		labels := fmt.Sprintf(`{UUID="GPU-a",modelName=%q}`, model)
		source, err := open(t, fieldEnergy+labels+" 5000\n"+fieldPower+labels+" 100")
		testbench.Must(t, err)
		r := source.Read(t.Context(), []int{0})[0]
		if got := (read{source.Devices()[0].Scope, r.Joules != nil, r.Watts != nil}); got != want {
			t.Errorf("%s: got %+v, want %+v", model, got, want)
		}
	}
}

func FuzzPage(f *testing.F) {
	f.Add(fieldEnergy + `{gpu="0",UUID="GPU-a",pci_bus_id="00000000:1A:00.0"} 1500` + "\n" + fieldPower + `{gpu="0",UUID="MIG-a"} 9.2e18`)
	f.Add(fieldSMActive + `{UUID="a",GPU_I_PROFILE="1g.5gb",GPU_I_ID="7",DCGM_FI_DEV_UUID="MIG-b"} 0.5 17` + "\n" + fieldThrottle + `{UUID="a"} 4`)
	wanted := allFields()
	f.Fuzz(func(t *testing.T, page string) {
		cards, _ := parsePage(strings.NewReader(page), wanted, "host")
		for id, c := range cards {
			d := new(source).describe(id, c)
			joules, _ := c.value(fieldEnergy)
			// A journal stores them as JSON, which has no NaN or infinity.
			if _, err := json.Marshal([]any{d, c.state(d.Slices), joules}); err != nil || id == "" || joules < 0 {
				t.Errorf("card %q with %g J: %v", id, joules, err)
			}
		}
	})
}

func parsePage(page io.Reader, wanted selection, urlHost string) (map[string]card, error) {
	samples, err := metricspage.Parse(page, wanted.has)
	if err != nil {
		return nil, err
	}
	return cardsIn(samples, wanted, urlHost)
}
