package estimate

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A file that is accepted can be fitted, and is still accepted once it has been rewritten.
func FuzzProfileFile(f *testing.F) {
	_, good := goodFile(f)
	f.Add([]byte(good))
	f.Fuzz(func(t *testing.T, data []byte) {
		var b, again Book
		if b.decode(data) != nil {
			return
		}
		for _, name := range b.Names() {
			_, err := b.Summarize(name)
			testbench.Must(t, err)
		}
		written, err := toml.Marshal(&b)
		if err := cmp.Or(err, again.decode(written)); err != nil || !slices.Equal(again.Names(), b.Names()) {
			t.Fatalf("%s\n%v", written, err)
		}
	})
}

// A table is refused by name, or makes a profile that a file would take.
func FuzzTable(f *testing.F) {
	f.Add("input_tokens,output_tokens,energy_j,ok\n1200,8,1500.5,True\n,,,0\n16,32,7.25,1\n")
	f.Add("Magnitude;Energy (Wh)\n1.200,5;0,5\n0;1\n3;-2 kJ\n")
	path := filepath.Join(f.TempDir(), "tasks.csv")
	f.Fuzz(func(t *testing.T, text string) {
		testbench.Must(t, os.WriteFile(path, []byte(text), 0o600))
		switch p, _, err := ReadTable(path, "", 0); {
		case err == nil:
			testbench.Must(t, p.check())
		case !strings.HasPrefix(err.Error(), path):
			t.Fatalf("the file is not named in: %v", err)
		}
	})
}
