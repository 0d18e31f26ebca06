package cli

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/compat/genaiperf"
)

func TestEveryFlagOfOneValueRefusesASecond(t *testing.T) {
	for _, cmd := range everyCommand() {
		path := strings.Fields(cmd.CommandPath())[1:]
		if len(path) == 0 || path[0] == "completion" {
			continue
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			_, isList := f.Value.(pflag.SliceValue)
			if isList || f.Name == "override-config" {
				return
			}
			// The last flag keeps a command that missed the repeat from running.
			args := slices.Concat(path, []string{"--" + f.Name + "=\x00one", "--" + f.Name + "=\x00two", "--no-such-flag"})
			var stderr bytes.Buffer
			Main(t.Context(), args, Environment{Stdout: &stderr, Stderr: &stderr, LookupEnv: func(string) (string, bool) { return "", false }})
			if want := "wattmark: " + errRepeated(f.Name).Error() + "\n"; stderr.String() != want {
				t.Errorf("%q: got %s", args, &stderr)
			}
		})
	}
}

func TestWhatCountsAsARepeat(t *testing.T) {
	for line, refused := range map[string]bool{
		"profile -u a --url b":                               false,
		"record x -u a --url b":                              true,
		"profile --isl 5 --synthetic-input-tokens-mean 6":    true,
		"profile --request-count 5 -- --request-count 6":     true,
		"profile -u a --url a --streaming --streaming":       false,
		"profile -m a b -m c -H a:1 -H b:2 -- -H c:3":        false,
		"profile --extra-inputs a:1 --extra-inputs b:2":      false,
		"measure -o a -- tool -o b -o c":                     false,
		"measure -o a tool -o b":                             false,
		"analyze --sweep-type a --sweep-type b --gpus 0,1":   false,
		"import --power a.csv --column 1=time --power b.csv": true,
	} {
		cmd, args, err := rootCommand(Environment{}).Find(genaiperf.RewriteArgs(strings.Fields(line)))
		if err == nil {
			err = refuseRepeats(cmd, args)
		}
		if (err != nil) != refused {
			t.Errorf("%s: got %v", line, err)
		}
	}
}
