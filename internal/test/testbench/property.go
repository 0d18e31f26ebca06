package testbench

import (
	"errors"
	"flag"
	"fmt"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// Property checks a property on generated cases: the same ones on every run, unless RAPID_SEED
// or -rapid.seed asks for others. There are 20, or 100 with WATTMARK_TEST_ALL=1, or as many
// as -rapid.checks says.
func Property(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	Must(t, setRapidsDefaults())
	rapid.Check(t, property)
}

var setRapidsDefaults = sync.OnceValue(func() error {
	checks := share(100)
	if testing.Short() {
		checks *= 5 // which rapid divides by five again
	}
	return errors.Join(replaceDefault("rapid.seed", "0", "1"), replaceDefault("rapid.checks", "100", fmt.Sprint(checks)))
})

func replaceDefault(name, theirs, ours string) error {
	value := flag.Lookup(name).Value
	if value.String() != theirs {
		return nil
	}
	return value.Set(ours)
}
