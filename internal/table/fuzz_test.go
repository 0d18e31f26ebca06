package table

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func tableIn(text string) (s *Reader, rows []Row, err error) {
	if s, err = New("log", strings.NewReader(text)); err == nil {
		err = s.Each(func(r Row) error {
			rows = append(rows, r)
			return nil
		})
	}
	return s, rows, err
}

// The rows that a layout is judged from are the rows that are then read, whatever ends the lines.
func FuzzTable(f *testing.F) {
	for _, seed := range []string{
		"time,watts\n0,60\n1,61\n", "Title;\nt;P\ns;kW\n0;1,5\n1;2,5\nt;P\n2;", "\"t,w\"\n\"0,60\"\n\"1,61\"\n",
		"# t  w\n10:00:01  5\n10:00:02  N/A\n", `{"t":0,"a":{"w":1}}` + "\n" + `{"t":1,"w":null}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, rows, err := tableIn(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "log: ") || !strings.Contains(err.Error(), "; ") {
				t.Fatalf("no file or no fix in: %v", err)
			}
			return
		}
		if s.Whole && !reflect.DeepEqual(rows, s.Head) {
			t.Fatalf("read %v, but judged %v", rows, s.Head)
		}
		if s.Whole && !strings.Contains(text, "\r") {
			if other, same, err := tableIn(strings.ReplaceAll(text, "\n", "\r\n")); err != nil || !reflect.DeepEqual(same, rows) || !slices.Equal(other.Header, s.Header) {
				t.Fatalf("got %v, but with CRLF %v, %v", rows, same, err)
			}
		}
	})
}

// A number has the digits that were written, and reads alike in either locale.
func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"1,234.5 W", "-1e-3", "1 234'567", ".5", "1.200"} {
		f.Add(seed)
	}
	swap := strings.NewReplacer(".", ",", ",", ".")
	f.Fuzz(func(t *testing.T, cell string) {
		v, unit, ok := Mark('.').Number(cell)
		if other, _, otherOK := Mark(',').Number(swap.Replace(cell)); ok != otherOK || ok && v != other {
			t.Fatalf("got %v, %v; but with the marks swapped %v, %v", v, ok, other, otherOK)
		}
		digits, _ := splitNumber(cell)
		want, err := strconv.ParseFloat(strings.Join(strings.FieldsFunc(digits, func(r rune) bool { return r == ',' || isGrouping(r) }), ""), 64)
		if ok && (err != nil || v != want || math.IsInf(v, 0)) {
			t.Fatalf("got %v %q, want %v, %v", v, unit, want, err)
		}
	})
}

// A time that the standard library reads as RFC 3339 is the same instant here.
func FuzzStamp(f *testing.F) {
	for _, seed := range []string{"2023-07-14T10:12:46.5+05:30", "2023-07-14T23:59:59,123456789Z", "7/14/23 11:59:59 PM", "14-Jul-2023 10:12:46", "20230714101246"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		clock := Clock{date: -1, zone: time.UTC}
		at, err := clock.Read(Row{Cells: []string{cell}})
		want, unlike := time.Parse(time.RFC3339Nano, cell)
		if unlike == nil && err == nil && at != time.Duration(want.UnixNano()) {
			t.Fatalf("got %v, want %v", time.Unix(0, int64(at)), want)
		}
		if err != nil && want.Format(time.RFC3339Nano) == cell && want.Year() >= 1970 && want.Year() <= 2200 {
			t.Fatal("it is refused")
		}
	})
}
