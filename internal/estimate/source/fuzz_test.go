package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A table is refused by name, or gives rows that a profile would take.
func FuzzTable(f *testing.F) {
	f.Add("input_tokens,output_tokens,energy_j,ok\n1200,8,1500.5,True\n,,,0\n16,32,7.25,1\n")
	f.Add("Magnitude;Energy (Wh)\n1.200,5;0,5\n0;1\n3;-2 kJ\n")
	path := filepath.Join(f.TempDir(), "tasks.csv")
	f.Fuzz(func(t *testing.T, text string) {
		testbench.Must(t, os.WriteFile(path, []byte(text), 0o600))
		switch p, _, err := FromTable(path, "", 0); {
		case err == nil:
			for _, row := range p.Rows() {
				testbench.Must(t, row.Check())
			}
		case !strings.HasPrefix(err.Error(), path):
			t.Fatalf("the file is not named in: %v", err)
		}
	})
}

// A trace is refused by name, or gives requests whose times are in order.
func FuzzTrace(f *testing.F) {
	f.Add("start_s,first_token_s,end_s,input_tokens,output_tokens,cached_tokens\n1,1.5,2,100,8,64\n0.5,,3,7,9,\n")
	f.Add("TIMESTAMP;ContextTokens;GeneratedTokens;latency_ms\n2023-11-16 18:15:46,68;374;44;900\n")
	path := filepath.Join(f.TempDir(), "trace.csv")
	f.Fuzz(func(t *testing.T, text string) {
		testbench.Must(t, os.WriteFile(path, []byte(text), 0o600))
		tasks, err := timedTasks(t, path)
		if err != nil && !strings.HasPrefix(err.Error(), path) {
			t.Fatalf("the file is not named in: %v", err)
		}
		for _, task := range tasks {
			if !(task.Flight.TTFTS >= 0 && task.Flight.TTFTS <= task.Flight.LatencyS) {
				t.Fatalf("got %+v", task)
			}
		}
	})
}
