package estimate

import (
	"slices"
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
		testbench.Must(t, err)
		testbench.Must(t, again.decode(written))
		if !slices.Equal(again.Names(), b.Names()) {
			t.Fatalf("its profiles changed in %s", written)
		}
	})
}
