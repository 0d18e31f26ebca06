package table

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func open(t *testing.T, content string) (*Reader, error) {
	path := filepath.Join(t.TempDir(), "log.csv")
	testbench.Must(t, os.WriteFile(path, []byte(content), 0o600))
	s, err := Open(path)
	if err == nil {
		t.Cleanup(s.Close)
	}
	return s, err
}

func TestEveryWayOfSavingGivesOneTable(t *testing.T) {
	const plain = "time,watts\n0,60\n1,61\n2,62\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(plain, ",", "\t"))
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	fmt.Fprint(z, plain)
	z.Close()
	for name, content := range map[string]string{
		"plain": plain, "UTF-16 with tabs": utf16, "gzip": zipped.String(),
		"BOM and CRLF":       "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(plain, "\n", "\r"),
		"no last line end":   strings.TrimSpace(plain),
		"spaces":             strings.ReplaceAll(plain, ",", "   "),
		"quoted":             "\"time\", \"watts\"\n\"0\", \"60\"\n1,61\n2,\"62\"\n",
		"titles":             "sep=;\nRack 4, left;\nSerial;4711\n;\ntime;watts\n0;60\n\n1;61\n2;62\n;\n",
		"a row of units":     "time,watts\n-,-\n0,60\n1,61\n2,62\n",
		"the header, again":  "time,watts\n0,60\ntime,watts\n1,61\n2,62\n",
		"a Markdown fence":   "```csv\n" + plain + "```\n",
		"JSON lines with CR": `{"time":0,"watts":60}` + "\r" + `{"time":1,"watts":61}` + "\r\uFEFF" + `{"time":2,"watts":62}`,
		"JSON lines":         `{"time":0,"watts":60}` + "\n\n" + `{"watts":"61","time":1}` + "\n" + `{"time":2,"watts":62}`,
	} {
		s, err := open(t, content)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		got := fmt.Sprint(s.Header)
		testbench.Must(t, s.Each(func(r Row) error {
			got += fmt.Sprint(r.Cells, r.Last)
			return nil
		}))
		if got != "[time watts][0 60] false[1 61] false[2 62] true" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestWhatIsNoTableIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		"":                                           "it is empty",
		"time,watts\n":                               "no rows",
		"\"time,watts\"\n\"0,60\"\n\"1,61\"\n":       "a cell for each value",
		"time,watts;;\n0,60;;\n1,61;;\n":             "a cell for each value",
		"PK\x03\x04\x00\x00":                         "not text",
		`[{"time": 0}]`:                              "one JSON array",
		"{\"a\":1}\n{\"a\":\n{\"a\":2}\n":            "line 2 is not a JSON object",
		"t,w\n0,1\n1,\"2\n2,3\n3,4\n":                "line 3 opens a quote",
		strings.Repeat("7", 3*numberLimits.rowBytes): "over 1 MiB",
		strings.Repeat("1,", numberLimits.columns+9): "over 4096 columns",
		"\x1f\x8b\x08 is not really gzipped.":        "cannot be read",
	} {
		if _, err := open(t, content); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "log.csv") {
			t.Errorf("%.20q: got %v, want %q", content, err, want)
		}
	}
}

func TestNumbersReadBackInAnyLocale(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		want := float64(rapid.IntRange(0, 1e9).Draw(t, "hundredths")) / 100
		mark := rapid.SampledFrom([]Mark{'.', ','}).Draw(t, "mark")
		group := rapid.SampledFrom([]string{"", " ", "\u00a0", "'", map[Mark]string{'.': ",", ',': "."}[mark]}).Draw(t, "grouping")
		whole, fraction, _ := strings.Cut(strconv.FormatFloat(want, 'f', 2, 64), ".")
		for i := len(whole) - 3; i > 0; i -= 3 {
			whole = whole[:i] + group + whole[i:]
		}
		unit := rapid.SampledFrom([]string{"", " W", "kWh", " %"}).Draw(t, "unit")
		cell := whole + string(rune(mark)) + fraction + unit
		if found, _ := evidence([]string{cell}); found != mark {
			t.Fatalf("%q shows %q", cell, found)
		}
		if got, gotUnit, ok := mark.Number(cell); !ok || got != want || gotUnit != strings.TrimSpace(unit) || mark.Decimals(cell) != 2 {
			t.Fatalf("%q gave %v %q %v", cell, got, gotUnit, ok)
		}
	})
	for _, cell := range []string{"", "W", "0x10", "Inf", "1e999", "1,23.5", "12,5", "1.2.3", "2023/07/14", "=1+1", "1_000", "-"} {
		if v, _, ok := Mark('.').Number(cell); ok {
			t.Errorf("%q gave %g", cell, v)
		}
	}
}

func TestTimes(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	testbench.Must(t, err)
	for _, c := range []struct {
		cells, unit string
		order       string
		want        string // the first time in UTC, and each later one's seconds from it; or a part of the error
	}{
		{cells: "2023/07/14 10:12:46.483|2023/07/14 10:12:47,5", want: "2023-07-14 08:12:46.483 1.017"},
		{cells: "2023-07-14T10:12:46Z|2023-07-14T06:12:47-04:00|2023-07-14 15:42:48 +0530", want: "2023-07-14 10:12:46 1 2"},
		{cells: "01.02.2024 10:00|01.02.2024 10:01", want: "2024-02-01 09:00:00 60"},
		{cells: "7/14/23 11:59:59 PM|7/15/23 12:00:01 AM", want: "2023-07-14 21:59:59 2"},
		{cells: "14-Jul-2023 10:12:46|14-Jul-2023 10:12:47.25", want: "2023-07-14 08:12:46 1.25"},
		{cells: "01/02/2024 10:00:00|01/02/2024 10:00:01", want: "the day or the month first"},
		{cells: "01/02/2024 10:00:00|01/02/2024 10:00:01", order: MonthFirst, want: "2024-01-02 09:00:00 1"},
		{cells: "23:59:59.5|00:00:00.5", want: "1970-01-01 23:59:59.5 1"},
		{cells: "2023/10/29 01:59:59|2023/10/29 02:00:00|2023/10/29 02:29:00|2023/10/29 02:59:59|2023/10/29 02:00:00|2023/10/29 02:20:00", want: "2023-10-28 23:59:59 1 1741 3600 3601 4801"},
		{cells: "2023/10/29 02:59:59|2023/10/29 02:00:00", want: "2023-10-29 00:59:59 1"},
		{cells: "Tue Mar  5 10:00:00 UTC 2024|Tue Mar  5 10:00:01 UTC 2024", want: "2024-03-05 10:00:00 1"},
		{cells: "2023/03/26 01:59:59|2023/03/26 03:00:00", want: "2023-03-26 00:59:59 1"},
		{cells: "1689329566.5|1689329567", want: "2023-07-14 10:12:46.5 0.5"},
		{cells: "1689329566500|1689329567000", want: "2023-07-14 10:12:46.5 0.5"},
		{cells: "0|250", unit: "ms", want: "1970-01-01 00:00:00 0.25"},
		{cells: "850ms|1.2s|1 min", want: "1970-01-01 00:00:00.85 0.35 59.15"},
		{cells: "7000000000|-7000000000", unit: "s", want: "not a time"},
		{cells: "1|2k", want: "not a time"},
		{cells: "12:46.5|12:46.6", want: "lost its hours"},
		{cells: "45121.42553|45121.42554", want: "a spreadsheet's days"},
		{cells: "2023-07-14 10:12:46 +0530 IST|2023-07-14 04:42:47.5 UTC|2023-07-14_06:42:48+02", want: "2023-07-14 04:42:46 1.5 2"},
		{cells: "Jul 14, 2023, 9:12:46\u202fpm|14 July 2023 21:12:47", want: "2023-07-14 19:12:46 1"},
		{cells: "20230714 10:12:46|20230714T10:12:47", want: "2023-07-14 08:12:46 1"},
		{cells: "12/01/2024 23:59:59|13/01/2024 00:00:00", want: "2024-01-12 22:59:59 1"},
		{cells: "01.02.2024 10:00:00|01.02.2024 10:00:01", order: MonthFirst, want: "2024-01-02 09:00:00 1"},
		{cells: "13/01/2024 10:00:00|13/01/2024 10:00:01", order: MonthFirst, want: "the day or the month first"},
		{cells: "2023-07-14T10:12:46Z|2023-07-14T10:12:47+85:00", want: "not a time"},
		{cells: "2023/02/28 10:00:00|2023/02/30 10:00:00", want: "not a time"},
	} {
		s, err := open(t, "time\tw\n"+strings.ReplaceAll(c.cells, "|", "\t1\n")+"\t1\n")
		testbench.Must(t, err)
		clock, err := s.Clock(-1, 0, c.unit, Locale{Zone: berlin, DateOrder: c.order})
		var got string
		var first, at time.Duration
		for i := 0; err == nil && i < len(s.Head); i++ {
			if at, err = clock.Read(s.Head[i]); i == 0 {
				first, got = at, time.Unix(0, int64(at)).UTC().Round(time.Microsecond).Format("2006-01-02 15:04:05.999")
			} else {
				got += fmt.Sprint(" ", math.Round((at-first).Seconds()*1e5)/1e5)
			}
		}
		if err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %s, %v; want %s", c.cells, got, err, c.want)
		}
	}
}

func TestTitles(t *testing.T) {
	for title, want := range map[string]string{
		"power.draw.instant [W]": "power.draw.instant W", "Active Power (kW)": "active_power kW", "ENERGY_KWH": "energy KWH",
		"Energy in kWh": "energy kWh", "energy_kWh": "energy kWh", "P/mW": "p mW", "# Watts": " Watts", "功率（kW）": "功率 kW", "startMs": "start Ms", "ContextTokens": "context_tokens ",
	} {
		if name, unit := Name(title); name+" "+unit != want {
			t.Errorf("%q gave %q and %q", title, name, unit)
		}
	}
}
