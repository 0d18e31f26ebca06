package source

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func tableOf(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "rows.csv")
	testbench.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"input_tokens,output_tokens,energy_j\n1200,8,1500.5\n0,0,1\n16,32,7.25\n",
		"\uFEFFMy run\r\n\r\nEnergy (J);Output Tokens;Input Tokens\r\n1.500,5;8;1.200\r\n7,25;32;16\r\n",
		"input_tokens,output_tokens,energy_j,ok\n1200,8,1500.5,True\n900,64,1,False\n,,,0\n16,32,7.25,1\n",
		"prompt_tokens,completion_tokens,energy_kj\n\"1,200\",8,1.5005\n16,32,0.00725\n",
		"input_tokens,output_tokens,energy_j\n1200.000,8.000,1500.500\n16.000,32.000,7.250\n",
		`{"input_tokens":1200,"output_tokens":8,"energy_j":1500.5}` + "\n" + `{"input_tokens":16,"output_tokens":32,"energy_j":7.25}`,
	} {
		p, _, err := FromTable(tableOf(t, text), "", 0)
		testbench.Must(t, err)
		got := []string{string(p.Setup.Basis)}
		for _, r := range p.Rows() {
			got = append(got, fmt.Sprintf("%d %d %.4f", r.Input, r.Output, *r.Joules))
		}
		if !slices.Equal(got, []string{"unstated", "1200 8 1500.5000", "16 32 7.2500"}) {
			t.Errorf("%q gives %s", text, got)
		}
	}
}

func TestABadTableIsRefusedWithItsPlace(t *testing.T) {
	const tokens, magnitude = "input_tokens,output_tokens,energy_j\n8,32,1.5\n", "magnitude,energy_j\n8,1.5\n"
	for _, c := range [][2]string{
		{"size,cost\n1,2\n3,4\n", "needs a header with the columns input_tokens,output_tokens,energy_j or magnitude,energy_j"},
		{"input_tokens,output_tokens,total_j,above_idle_j\n1,2,4,3\n", "give the result folder"},
		{"magnitude,energy_j,ok\n1,2,true\n3,4,maybe\n", `line 3: "maybe" under "ok"`},
		{"1,2\n3,4\n", "needs a header"},
		{"magnitude,seconds\n1,2\n3,4\n", "needs a header"},
		{"magnitude,energy\n1,2\n3,4\n", "unit of \"energy\" is missing"},
		{"magnitude,energy_j,energy_wh\n1,2,3\n3,4,5\n", "columns 2 and 3"},
		{"magnitude;energy_j\n1;2,500\n3;4,750\n", "the decimal setting"},
		{"input_tokens;output_tokens;energy_j\n1.000;2;3\n2.000;4;5\n", "the decimal setting"},
		{"magnitude,energy_j\n0,1\n0,2\n", "size of 0"},
		{tokens + "8,32,\n9,9,9\n", `line 3: "" under "energy_j"`},
		{tokens + "8.5,32,1\n", `line 3: "8.5" under "input_tokens"`},
		{tokens + "8,-1,1\n", `line 3: "-1" under "output_tokens"`},
		{tokens + "8,32,1,5\n", "line 3: it has 4 cells"},
		{"task,magnitude,energy_j\na,1,2\nb,3,4\nTotal,4,6\n", `line 4: "Total" seems to sum up`},
		{magnitude + strings.Repeat("1,2\n", estimate.MaxRows), "a profile holds 100000 rows"},
		{magnitude + "-8,1\n", "line 3: a magnitude of -8"},
		{magnitude + "8,NaN\n", `line 3: "NaN"`},
		{"magnitude,energy_j\n8,\n9,1\n10,2\n", `line 2: ""`},
		{"magnitude,energy_j\nabc,1\n9,1\n10,2\n", `line 2: "abc"`},
	} {
		path := tableOf(t, c[0])
		if _, _, err := FromTable(path, "", 0); err == nil || !strings.Contains(err.Error(), c[1]) || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("%q: want %q; got %v", c[0], c[1], err)
		}
	}
}
