package testbench

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Property checks a property on generated cases: the same ones on every run,
// unless RAPID_SEED or -rapid.seed asks for others.
func Property(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		Must(t, seed.Set("1"))
	}
	rapid.Check(t, property)
}
