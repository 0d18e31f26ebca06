//go:build unix

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// This file finds the commands and files that the manual and --help show, and tries each.

type exemption struct{ pattern, reason string }

// notRun is the commands that the test cannot run. Any other must be wattmark's.
var notRun = []exemption{
	{`^go test `, "it is this suite"},
	{`^go install \./cmd/wattmark$`, "TestMain builds the same package"},
	{`^pip install \./python$`, "the Python tests install that folder's wheel"},
	{`^pip install transformers torch$`, "it downloads gigabytes; CI has both, and runs them on that model"},
	{`^wattmark study (collect|cancel) `, "it needs a cluster, and is run in the tests of real Slurm and Kubernetes"},
	{`^export \w+=`, "it only sets a variable"},
	{`^nvidia-smi `, "it needs a card, and logs until it is stopped"},
	{`^scripts/hardware-check`, "it takes minutes, and has tests of its own"},
	{`^scripts/release`, "CI runs it, and the tests install what it built"},
	{`^git tag `, "it changes the checkout"},
	{`^docker `, "it needs Docker and base images"},
}

// onlyPlanned is the commands that get --dry-run.
var onlyPlanned = []exemption{
	{` --detach`, "it needs a cluster"},
	{`MIG-`, "it needs a card in slices"},
	{` --power-limits `, "it changes a card"},
}

func exempt(list []exemption, words []string) int {
	return slices.IndexFunc(list, func(e exemption) bool { return regexp.MustCompile(e.pattern).MatchString(strings.Join(words, " ")) })
}

// An example is a command, and the first page that has it.
type example struct {
	page  string
	words []string
}

func TestEveryCommandInTheManualRuns(t *testing.T) {
	var examples []example
	var files []func()
	bench := newManualBench(t)
	for _, p := range append(readManual(t), helpPages(t)...) {
		for i, b := range p.blocks {
			switch b.language {
			case "sh":
				for _, words := range shellCommands(b.text) {
					if !slices.ContainsFunc(examples, func(e example) bool { return slices.Equal(e.words, words) }) {
						examples = append(examples, example{p.name, words})
					}
				}
			case "yaml", "toml":
				files = append(files, func() { t.Run(fmt.Sprint(p.name, " block ", i+1), func(t *testing.T) { bench.load(t, b) }) })
			case "", "text", "json", "csv", "go", "python", "dockerfile":
			default:
				t.Errorf("%s has a block of %s, which nothing checks; mark commands as sh", p.name, b.language)
			}
		}
	}
	for _, list := range [][]exemption{notRun, onlyPlanned} {
		for i, e := range list {
			if !slices.ContainsFunc(examples, func(x example) bool { return exempt(list, x.words) == i }) {
				t.Errorf("no command matches %s any more; take it off the list", e.pattern)
			}
		}
	}

	// These mostly wait, so they are not held to -parallel. Those of several runs start first.
	long := regexp.MustCompile(`tune|-e sim|study\.yaml|--cycles|analyze|--repeat`)
	var first, rest []func()
	for _, e := range examples {
		line := strings.Join(e.words, " ")
		try := func() {
			t.Run(e.page+" "+line, func(t *testing.T) {
				if i := exempt(notRun, e.words); i >= 0 {
					t.Skip(notRun[i].reason)
				}
				bench.try(t, e.words)
			})
		}
		if long.MatchString(line) {
			first = append(first, try)
		} else {
			rest = append(rest, try)
		}
	}
	var running sync.WaitGroup
	slots := make(chan struct{}, 2*atOnce)
	for _, try := range slices.Concat(first, rest, files) {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			try()
		})
	}
	running.Wait()
}

var helpExamples = regexp.MustCompile(`(?m)^Examples:\n((?:(?:[ \t].*)?\n)+)`)

// helpPages is the examples in the --help of a command, and of those below it.
func helpPages(t *testing.T, command ...string) []manualPage {
	help := start(t, nil, slices.Concat(command, []string{"--help"})...).wait(0).stdout.String()
	p := manualPage{name: strings.Join(slices.Concat(command, []string{"--help"}), " ")}
	if m := helpExamples.FindStringSubmatch(help); m != nil {
		p.blocks = []codeBlock{{"sh", m[1]}}
	} else if len(command) == 0 {
		t.Fatalf("found no examples in:\n%s", help)
	}
	pages := []manualPage{p}
	if strings.Contains(help, " COMMAND --help ") {
		for line := range strings.Lines(start(t, nil, slices.Concat([]string{"__complete"}, command, []string{""})...).wait(0).stdout.String()) {
			if name, _, described := strings.Cut(line, "\t"); described && name != "help" {
				pages = append(pages, helpPages(t, slices.Concat(command, []string{name})...)...)
			}
		}
	}
	if len(command) == 0 && len(pages) == 1 {
		t.Fatalf("found no commands in:\n%s", help)
	}
	return pages
}
