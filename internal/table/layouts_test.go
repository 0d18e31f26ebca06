package table

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestValidCSVIsReadWhateverItsCellsHold(t *testing.T) {
	pieces := []string{",", "\n", "\n\n", `"`, "1,2,3", "| 1 | 2 |\n", "4;5\n", "6\t7\n", "{\"a\":1}\n", "start_s,end_s,text", "word "}
	testbench.Property(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8), 1, 6).Draw(t, "texts")
		var file strings.Builder
		table := [][]string{{"start_s", "end_s", "text"}}
		var want []string
		for i, text := range texts {
			cell := "say " + strings.Join(text, "")
			table = append(table, []string{strconv.Itoa(i), strconv.Itoa(i + 1), cell})
			want = append(want, strings.TrimSpace(cell))
		}
		if err := csv.NewWriter(&file).WriteAll(table); err != nil {
			t.Fatal(err)
		}
		_, rows, err := tableIn(file.String())
		if err != nil {
			t.Fatalf("%q: %v", &file, err)
		}
		var got []string
		for _, row := range rows {
			got = append(got, row.Cell(2))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%q: got %q", &file, got)
		}
	})
}

func TestTheHeadMayEndInsideQuotes(t *testing.T) {
	row := "1,2,\"" + strings.Repeat("a, b\n", 2000) + "\"\n"
	_, rows, err := tableIn("start_s,end_s,text\n" + strings.Repeat(row, 150))
	testbench.Must(t, err)
	if len(rows) != 150 {
		t.Errorf("got %d rows", len(rows))
	}
}

func TestRowsMayEndInCRWhileCellsHoldLF(t *testing.T) {
	_, rows, err := tableIn("t,w,note\r0,1,\"a,\nb\"\r1,2,\"c\"\r")
	testbench.Must(t, err)
	if len(rows) != 2 {
		t.Errorf("got %v", rows)
	}
}

func TestAQuoteThatSwallowsRowsIsRefused(t *testing.T) {
	for _, text := range []string{"t,w,note\n0,1,a\n1,2,\"b\n2,3,c\n3,4,\"d\"\n4,5,e\n", "t;w;note\n0;1;a\n1;2;\"b\n2;3;c\n"} {
		_, _, err := tableIn(text)
		if !strings.Contains(fmt.Sprint(err), "line 3 opens a quote") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestEmptyLinesAreHeldToTheirOwnLimit(t *testing.T) {
	testbench.Costly(t)
	const table = "t,w\n0,1\n1,2\n2,1\n"
	s, err := New("log", io.MultiReader(strings.NewReader(table), strings.NewReader(strings.Repeat("\n", maxEmptyRows)+"3,2\n")))
	testbench.Must(t, err)
	testbench.Must(t, s.Each(func(Row) error { return nil }))

	err = readOn(table, strings.Repeat("\r\n", 100))
	if !strings.Contains(fmt.Sprint(err), "over 2097152 empty rows follow line 4") {
		t.Errorf("got %v", err)
	}
}

func TestLongRowsAreHeldToTheirOwnLimit(t *testing.T) {
	row := func(bytes int) string { return "0,1," + strings.Repeat("x", bytes) + "\n" }
	s, err := New("log", strings.NewReader("t,w,note\n"+strings.Repeat(row(numberLimits.rowBytes/2), 3)))
	testbench.Must(t, err)
	if len(s.Head) != 3 {
		t.Errorf("the layout is judged from %d rows", len(s.Head))
	}

	_, _, err = tableIn("t,w,note\n" + row(2*numberLimits.rowBytes) + row(1))
	if !strings.Contains(fmt.Sprint(err), "the row at line 2 is over 1 MiB") {
		t.Errorf("got %v", err)
	}
}
