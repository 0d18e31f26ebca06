package importer

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// rounds is 30 s of a log, whose cards draw 100 W, 200 W and so on. In the formats, $clock and
// $epoch are the time, and $gpu and $w the card and its power. head is printed every so many seconds.
func rounds(cards, every int, head, row string) string {
	var log strings.Builder
	for s := range 31 {
		times := strings.NewReplacer("$clock", fmt.Sprintf("06:34:%02d", s), "$epoch", fmt.Sprint(1795761240+s))
		if s%every == 0 {
			log.WriteString(times.Replace(head))
		}
		for gpu := range cards {
			watts := 100*(gpu+1) + s%3 - 1
			log.WriteString(strings.NewReplacer("$gpu", fmt.Sprint(gpu), "$w", fmt.Sprint(watts)).Replace(times.Replace(row)) + "\n")
		}
	}
	return log.String()
}

func TestTheUsualLoggers(t *testing.T) {
	t.Parallel()
	const rocm = "device,GPU ID,Max Graphics Package Power (W),Average Graphics Package Power (W),GPU use (%)\n"
	for name, c := range map[string]struct {
		every     int
		head, row string
	}{
		"dmon -o DT": {22, "#Date       Time        gpu    pwr  gtemp  mtemp     sm\n#YYYYMMDD   HH:MM:SS    Idx      W      C      C      %\n", " 20261127   $clock  $gpu  $w  53  -  100"},
		"dmon -o T -s pcmt": {
			5, "#Time  gpu  pwr  gtemp  mtemp  mclk  pclk  fb  bar1  rxpci  txpci\n#HH:MM:SS  Idx  W  C  C  MHz  MHz  MB  MB  MB/s  MB/s\n", " $clock  $gpu  $w  53  -  3201  1980  70000  4  12  3",
		},
		"dmon -o T -s up":           {99, "#Time  gpu  sm  mem  pwr  gtemp\n#HH:MM:SS  Idx  %  %  W  C\n", "$clock $gpu 99 40 $w 53"},
		"dmon --format csv":         {99, "#Date, Time, gpu, pwr, gtemp\n#YYYYMMDD, HH:MM:SS, Idx, W, C\n", "20261127, $clock, $gpu, $w, 53"},
		"dmon, with no units":       {7, "#Time  gpu  pwr  gtemp\n", "$clock $gpu $w 53"},
		"dmon, in a loop with date": {1, "$epoch\n# gpu  pwr  gtemp\n# Idx  W  C\n", "    $gpu  $w  53"},
		"dcgmi dmon, stamped":       {10, "$epoch #Entity  TMPTR  POWER\n$epoch ID  W\n", "$epoch GPU $gpu  53  $w.000"},
		"amd-smi monitor --csv":     {1, "timestamp,gpu,power_usage,max_power,hotspot_temperature,gfx\n", "$epoch,$gpu,$w,750,53,99"},
		"amd-smi monitor": {
			1, "TIMESTAMP  GPU  XCP  POWER  PWR_CAP  GPU_T  MEM_T  GFX_CLK  GFX%  VRAM_USAGE\n", "$epoch  $gpu  0  $w W  750 W  53 °C  N/A  2100 MHz  99 %  0.3/ 24.0 GB",
		},
		"amd-smi, with partitions": {99, "timestamp,gpu,xcp,power_usage\n", "$epoch,$gpu0,0,$w\n$epoch,$gpu1,1,$w\n$epoch,$gpu2,2,N/A"},
		"amd-smi metric --csv": {
			99, "'CTRL' + 'C' to stop watching output:\ntimestamp,gpu,gfx_activity,vcn_activity,socket_power,power_management\n", `$epoch,$gpu,99,"['N/A', 'N/A']",$w,ENABLED`,
		},
		"rocm-smi, after date +%s.%N": {1, "$epoch.250000000\n" + rocm, "card$gpu,0x740f,300.0,$w.0,99"},
		"rocm-smi, after date":        {1, "Fri Nov 27 $clock UTC 2026\ndevice,Current Socket Graphics Package Power (W)\n", "card$gpu,$w.0"},
		"rocm-smi, stamped":           {1, "2026-11-27T$clock," + rocm, "2026-11-27T$clock,card$gpu,0x740f,300.0,$w.0,99"},
		"rocm-smi, of MI250s":         {99, "timestamp," + rocm, "$epoch,card$gpu0,0x740c,560.0,$w.0,99\n$epoch,card$gpu1,0x740c,0.0,N/A (Secondary die),99"},
	} {
		for cards, want := range map[int]float64{1: 3000, 2: 9000, 8: 108_000} {
			res, err := load(t, rounds(cards, c.every, c.head, c.row), "", spec.Import{})
			if err != nil {
				t.Errorf("%s, %d cards: %v", name, cards, err)
				continue
			}
			e := res.Energy
			if got := fmt.Sprint(e.Scope, len(e.Devices)); got != fmt.Sprint("[gpu] ", cards) {
				t.Errorf("%s, %d cards: got %s", name, cards, got)
			}
			if !within(joules(e.TotalJ), want, 0.003) {
				t.Errorf("%s, %d cards: got %+v %s, want %g J", name, cards, e.TotalJ.Estimate, e.TotalJ.Reason, want)
			}
			if got := codes(res); strings.Contains(got, "unit_assumed") || strings.Contains(got, "rows_skipped") {
				t.Errorf("%s, %d cards: got %v", name, cards, res.Warnings)
			}
		}
	}
}

func TestDmonsTelemetryIsKept(t *testing.T) {
	t.Parallel()
	log := rounds(2, 99, "#Time gpu pwr gtemp sm\n#HH:MM:SS Idx W C %\n", "$clock $gpu $w 53 97")
	res, err := load(t, log, "", spec.Import{Measurement: meter.Measurement{GPUs: []string{"1"}}})
	testbench.Must(t, err)
	metrics := res.Telemetry[0].Metrics
	if got := fmt.Sprint(metrics["gpu_temperature"].Max, metrics["gpu_utilization"].Max, metrics["gpu_power_usage"].Max); got != "53 97 201" {
		t.Errorf("got %s", got)
	}
}

// smiRounds is nvidia-smi's rows for so many cards, with no index, ten times a second.
func smiRounds(fromMS, cards, n int) string {
	return rows(n*cards, func(i int) string {
		return fmt.Sprintf("%s, %.2f", stamp(fromMS+i/cards*100+i%cards), noisy(100, i))
	})
}

func TestALogThatWouldBeMisreadIsRefused(t *testing.T) {
	t.Parallel()
	const smiHeader = "timestamp, power.draw.instant [W]\n"
	meter := func(from int, format string) string {
		return rows(20, func(i int) string { return fmt.Sprintf(format, from+i, noisy(100, i)) })
	}
	inTurn := func(devices int, row func(seconds float64, device int) string) string {
		return rows(30*devices, func(i int) string { return row(float64(i)/float64(devices), i%devices) })
	}
	for name, c := range map[string]struct{ log, want string }{
		"dmon with no time":  {rounds(8, 99, "# gpu pwr gtemp\n# Idx W C\n", "$gpu $w 53"), "dmon -o DT"},
		"dmon -o D":          {rounds(8, 99, "#Date gpu pwr gtemp\n#YYYYMMDD Idx W C\n", "20261127 $gpu $w 53"), "dmon -o DT"},
		"dmon with no power": {rounds(8, 99, "#Time gpu sm mem\n#HH:MM:SS Idx % %\n", "$clock $gpu 99 40"), "p among any letters of -s"},
		"rocm-smi, no time":  {rounds(2, 1, "device,Average Graphics Package Power (W),GPU use (%)\n", "card$gpu,$w.0,99"), "date +%s.%N"},
		"rocm-smi's screen": {
			rounds(2, 1, "$epoch\nDevice Node IDs Temp Power Partitions SCLK PwrCap GPU%\n", "$gpu 2 0x74a1, 28851 41.0°C $w.0W NPS1, SPX, 0 132Mhz 750.0W 0%"), "--csv",
		},
		"partitions that are not named": {rounds(16, 99, "timestamp,gpu,socket_power\n", "$epoch,$gpu,$w"), "may be partitions"},
		"a row for the sum":             {"time_s,meter,watts\n0,a,30\n0,Total,30\n10,a,30\n10,Total,30\n", "seems to sum up"},

		"columns swapped":      {"time_s,watts,temp\n" + meter(0, "%d,%.1f,60") + "time_s,temp,watts\n" + meter(20, "%d,60,%.1f"), "line 22 is another header"},
		"another unit":         {"time_s,power_w,temp\n" + meter(0, "%d,%.1f,60") + "t,power_kw\n" + meter(20, "%d,%.1f"), "line 22 is another header"},
		"another row of units": {"Time;Power\ns;W\n" + meter(0, "%d;%.0f") + "Time;Power\ns;kW\n" + meter(20, "%d;%.0f"), "line 24 is another header"},
		"a header past the first MiB": {
			smiHeader + smiRounds(0, 1, 35_000) + "timestamp, temperature.gpu\n" + smiRounds(3_500_000, 1, 20), "line 35002 is another header",
		},
		"another query of dmon": {
			rounds(2, 99, "#Time gpu pwr gtemp\n#HH:MM:SS Idx W C\n", "$clock $gpu $w 53") + "#Time gpu sm mem enc\n#HH:MM:SS Idx % % %\n06:35:00 0 9 9 9\n", "line 65 is another header",
		},
		"fewer columns, no header": {
			rows(20, func(i int) string { return stamp(100*i) + ", 100.25, 60" }) + rows(20, func(i int) string { return stamp(2000+100*i) + ", 60" }), "line 22: it has 2 cells",
		},
		"a key that comes late": {
			rows(40_000, func(i int) string { return fmt.Sprintf(`{"time_s":%d,"power_w":100}`, i) }) + `{"time_s":40000,"gpu":1,"power_w":100}`, `line 40001: the key "gpu"`,
		},
		"two cards, then four": {smiHeader + smiRounds(0, 2, 200) + smiRounds(20_000, 4, 20), "line 402: from here its rows come in rounds of 4"},
		"four cards, then two": {smiHeader + smiRounds(0, 4, 200) + smiRounds(20_000, 2, 20), "line 802: from here its rows come in rounds of 2"},
		"one card, then two":   {smiHeader + smiRounds(0, 1, 400) + smiRounds(40_000, 2, 20), "line 402: from here its rows come in rounds of 2"},

		"numbered in an unknown column": {
			"time_s,rank,watts\n" + inTurn(4, func(s float64, d int) string { return fmt.Sprint(s, ",", d, ",100") }), "--column 2=device",
		},
		"twenty to a whole second": {
			"time_s,pdu,watts\n" + inTurn(20, func(s float64, d int) string { return fmt.Sprint(int(s), ",", d, ",100") }), "--column 2=device",
		},
		"cards of several machines": {
			"time_s,machine,index,power.draw [W]\n" + inTurn(2, func(s float64, d int) string { return fmt.Sprint(s, ",m", d, ",0,100") }), "--column 2=device",
		},
		"in turn, with no name": {
			"time_s,watts\n" + inTurn(2, func(s float64, d int) string { return fmt.Sprint(s, ",", 100+200*d) }), "(it looks like 2)",
		},
		"milliwatts with no unit":   {"time_s,power\n0,250000\n1,251000\n", "'2=power[W]'"},
		"kilowatts with no unit":    {"time_s,power\n0,0.25\n1,0.3\n", "'2=power[W]'"},
		"milliseconds with no unit": {"time,watts\n0,250\n100,251\n200,250\n", "'1=time[ms]'"},
	} {
		res, err := load(t, c.log, "", spec.Import{})
		if err == nil {
			t.Errorf("%s: got %+v", name, res.Energy.TotalJ.Estimate)
		} else if !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

// A card that the log names for a part of its time may have drawn anything in the rest.
func TestACardThatComesOrGoesIsNeverTakenToBeOff(t *testing.T) {
	t.Parallel()
	eachSeed(t, func(t *testing.T, r *rand.Rand) {
		const seconds = 60
		change := 5 + r.IntN(seconds-9)
		leaves := r.IntN(2) == 0
		var log strings.Builder
		log.WriteString("timestamp, index, power.draw.instant [W]\n")
		for i := range 2*seconds + 1 {
			fmt.Fprintf(&log, "%s, 0, %.2f\n", stamp(500*i), noisy(100, i))
			if leaves == (i < 2*change) {
				fmt.Fprintf(&log, "%s, 1, %.2f\n", stamp(500*i+1), noisy(300, i))
			}
		}
		res, err := load(t, log.String(), "", spec.Import{})
		testbench.Must(t, err)
		e := res.Energy.TotalJ.Estimate
		if e != nil && (e.Low > 400*seconds || e.High < 400*seconds) {
			t.Errorf("got %+v", e)
		}
	})
}
