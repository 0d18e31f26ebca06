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
