package anypage

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A served is a page that answers at any address.
type served struct{ text string }

func (s *served) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(s.text))}, nil
}

// readAll has a line for each device, with its reading.
func readAll(t *testing.T, source sensor.Source) string {
	var lines []string
	for i, d := range source.Devices() {
		line := fmt.Sprintf("%s %s %s (%s)", d.Basis, d.Kind, d.ID, strings.Join(append([]string{d.Name}, d.Aliases...), "; "))
		r := source.Read(t.Context(), []int{i})[0]
		if r.Joules != nil {
			line += fmt.Sprintf(" %.9g J", *r.Joules)
		}
		if r.Watts != nil {
			line += fmt.Sprintf(" %.9g W", *r.Watts)
		}
		if r.Err != nil {
			line += " fails"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// outcome is what readAll gives for a page, or the error of opening it.
func outcome(t *testing.T, at sensor.Address, page string) string {
	at.URL = "http://node:5000/metrics"
	source, err := open(t.Context(), at, &served{page})
	if err != nil {
		return err.Error()
	}
	return readAll(t, source)
}

const unknownPage = "http://node:5000/metrics lists no power or energy of a DCGM exporter, AMD's exporter, Triton or macmon"

func TestPublishedPages(t *testing.T) {
	for name, want := range map[string]string{
		"amd.txt":    "measured gpu 6699c0a8-4200-4242-037f-f97e6cae0f09 (AMD GPU) 41 W",
		"triton.txt": "measured gpu GPU-dde30aa2-8a87-9a9d-29d9-1f3b64e7a503 (NVIDIA GPU) 375797.155 J 71.593 W",
		"vllm.txt":   unknownPage,
	} {
		page, err := os.ReadFile(testbench.Data(t, "metrics-pages/"+name))
		testbench.Must(t, err)
		got, _, _ := strings.Cut(outcome(t, sensor.Address{}, string(page)), "; have the exporter")
		if got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestKnownPages(t *testing.T) {
	amd := func(metric string, index int, partition, serial string, value float64) string {
		return fmt.Sprintf("%s{card_model=\"MI\",gpu_id=\"%d\",gpu_partition_id=%q,hostname=\"n1\",serial_number=%q} %g\n", metric, index, partition, serial, value)
	}
	for name, c := range map[string]struct{ page, want string }{
		"AMD, with a prefix, and a card for each pod": {
			amd("amd_gpu_energy_consumed", 0, "NA", "A", 5e12) + amd("amd_gpu_package_power", 0, "NA", "A", 650) + amd("amd_gpu_power_usage", 0, "NA", "A", 640) +
				strings.Replace(amd("amd_gpu_package_power", 0, "NA", "A", 650), "{", `{pod="b",`, 1),
			"measured gpu n1/A/gpu0 (MI) 5000000 J 650 W",
		},
		"AMD's partitions, at 0 W or repeating the card's power": {
			amd(amdPower, 0, "0", "A", 600) + amd(amdPower, 1, "1", "A", 0) + amd(amdPower, 2, "2", "A", 600) + amd(amdPower, 10, "0", "B", 150),
			"measured gpu n1/A/gpu0 (MI; 1; 2) 600 W\nmeasured gpu n1/B/gpu10 (MI) 150 W",
		},
		"an MI250's two dies": {
			amd(amdMeanPower, 0, "NA", "A", 0) + amd(amdMeanPower, 1, "NA", "A", 410),
			"measured gpu n1/A/gpu1 (MI; 0) 410 W",
		},
		"AMD cards with one serial number": {
			amd(amdPower, 0, "0", "0", 100) + amd(amdPower, 1, "0", "0", 200),
			"measured gpu n1/0/gpu0 (MI) 100 W\nmeasured gpu n1/0/gpu1 (MI) 200 W",
		},
		"an AMD card with only marks of lack": {
			amd(amdPower, 0, "0", "A", 100) + amd(amdPower, 1, "0", "B", 65535) + amd(amdMicrojoules, 1, "0", "B", 1.8446744073709552e19),
			"measured gpu n1/A/gpu0 (MI) 100 W\nmeasured gpu n1/B/gpu1 (MI) fails",
		},
		"Triton, where DCGM gives no energy": {
			`nv_gpu_power_usage{gpu_uuid="GPU-a"} 70` + "\n" + `nv_energy_consumption{gpu_uuid="GPU-a"} 0`,
			"measured gpu GPU-a (NVIDIA GPU) 70 W",
		},
		"macmon's parts, and none of its sums": {
			strings.ReplaceAll("macmon_cpu@ 4\nmacmon_gpu@ 20\nmacmon_ane@ 0\nmacmon_all@ 24\nmacmon_sys@ 45\nmacmon_ram@ 2\nmacmon_gpu_ram@ 0.5\n", "@", `_power_watts{chip="Apple M3"}`),
			"modelled gpu node:5000/chip (Apple M3) 26.5 W",
		},
	} {
		if got := outcome(t, sensor.Address{}, c.page); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
	}
	got := outcome(t, sensor.Address{}, `my_gpu_power_usage{card="0"} 70000`)
	if !strings.HasPrefix(got, unknownPage) {
		t.Errorf("another program's metric, of no known unit, gave %q", got)
	}
}

func TestAnAMDCardHasThePodsOfItsPartitions(t *testing.T) {
	page := &served{`gpu_package_power{gpu_id="0",gpu_partition_id="0",serial_number="A",namespace="n",pod="b"} 600
gpu_package_power{gpu_id="1",gpu_partition_id="1",serial_number="A",namespace="n",pod="a"} 0
gpu_package_power{gpu_id="2",gpu_partition_id="0",serial_number="B",namespace="",pod=""} 150`}
	source, err := open(t.Context(), sensor.Address{URL: "http://node/metrics"}, page)
	testbench.Must(t, err)
	states := source.(sensor.Monitor).Observe(t.Context(), []int{0, 1})
	if got := fmt.Sprint(states[0].Pods, states[1].Pods); got != "[{n a} {n b}] []" {
		t.Errorf("got %s", got)
	}
}

const outlets = `power{job="pdu",outlet="1"} 0.25
power{job="pdu",outlet="2"} 0.5
energy 1.5
dead NaN
`

func TestNamedMetrics(t *testing.T) {
	for _, c := range []struct {
		metric, unit, outlet, want string
	}{
		{"power", "kW", "2", "measured wall node:5000/power 2 (power) 500 W"},
		{"power", "kW", "*", "measured wall node:5000/power 1 (power) 250 W\nmeasured wall node:5000/power 2 (power) 500 W"},
		{"energy", "Wh", "", "measured wall node:5000/energy (energy) 5400 J"},
		{"dead", "W", "", "measured wall node:5000/dead (dead) fails"},
		{"power", "W", "", "power has 2 series, which may overlap; choose one by adding outlet=1, outlet=2, or add them all up with LABEL=*"},
		{"power", "W", "3", "no series of power has those labels; choose from outlet=1, outlet=2"},
		{"watts", "W", "", "the page does not list watts; check the metric's name"},
	} {
		at := sensor.Address{Kind: sensor.Wall, Metric: c.metric, Unit: c.unit}
		if c.outlet != "" {
			at.Labels = map[string]string{"outlet": c.outlet}
		}
		got := strings.TrimPrefix(outcome(t, at, outlets), "at http://node:5000/metrics, ")
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAnOutletThatIsSwitchedOffDrawsNothing(t *testing.T) {
	const three = "power{outlet=\"1\"} %s\npower{outlet=\"2\"} %s\npower{outlet=\"3\"} %s\n"
	page := &served{fmt.Sprintf(three, "0", "900", "50")}
	at := sensor.Address{URL: "http://node/metrics", Kind: sensor.Wall, Metric: "power", Unit: "W", Labels: map[string]string{"outlet": "*"}}
	source, err := open(t.Context(), at, page)
	testbench.Must(t, err)
	for watts, ends := range map[[3]string][2]string{
		{"0", "900", "50"}:   {"900 W", "50 W"},
		{"30", "900", "50"}:  {"930 W", "50 W"},
		{"0", "900", "0"}:    {"900 W", "0 W"},
		{"NaN", "900", "50"}: {"fails", "50 W"},
		{"0", "0", "0"}:      {"fails", "fails"},
	} {
		page.text = fmt.Sprintf(three, watts[0], watts[1], watts[2])
		want := fmt.Sprintf("measured wall node/power 2 (power) %s\nmeasured wall node/power 3 (power) %s", ends[0], ends[1])
		got := readAll(t, source)
		if got != want {
			t.Errorf("%v: got %q, want %q", watts, got, want)
		}
	}
}

func TestASeriesThatIsJoinedByAnotherIsNotGuessed(t *testing.T) {
	page := &served{`power{outlet="2"} 100`}
	source, err := open(t.Context(), sensor.Address{URL: "http://node/metrics", Kind: sensor.Wall, Metric: "power", Unit: "W"}, page)
	testbench.Must(t, err)
	page.text = outlets
	if got := readAll(t, source); !strings.HasSuffix(got, "fails") {
		t.Errorf("got %q", got)
	}
}

func TestTargetsOfOneExporterAreApartAndShowNoKey(t *testing.T) {
	ids := map[string]bool{}
	for _, target := range []string{"a", "b"} {
		at := sensor.Address{URL: "http://node/probe?key=hunter2&target=" + target, Kind: sensor.Wall, Metric: "energy", Unit: "J"}
		source, err := open(t.Context(), at, &served{outlets})
		testbench.Must(t, err)
		ids[source.Devices()[0].ID] = true
	}
	if len(ids) != 2 {
		t.Errorf("the IDs are %v", ids)
	}
	if strings.Contains(fmt.Sprint(ids), "hunter2") {
		t.Errorf("the IDs show the key: %v", ids)
	}
}

func FuzzPage(f *testing.F) {
	f.Add(`gpu_package_power{serial_number="A",gpu_id="0"} 5`)
	f.Add("macmon_gpu_power_watts 1\nmacmon_cpu_power_watts 1")
	f.Add(`nv_energy_consumption{gpu_uuid="GPU-a"} 1`)
	f.Fuzz(func(t *testing.T, page string) {
		source, err := open(t.Context(), sensor.Address{URL: "http://node/metrics"}, &served{page})
		if err != nil {
			return
		}
		for i := range source.Devices() {
			r := source.Read(t.Context(), []int{i})[0]
			if r.Watts != nil && !(*r.Watts > 0 && *r.Watts < 1e20) {
				t.Errorf("it reads %v W", *r.Watts)
			}
		}
	})
}
