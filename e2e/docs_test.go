//go:build unix

package e2e

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// This file finds the commands and files that the manual, --help and the released manuals show, and tries each.

type exemption struct{ pattern, reason string }

// notRun is the commands that the test cannot run. Any other must be wattmark's.
var notRun = []exemption{
	{`^go test `, "it is this suite"},
	{`^go install \./cmd/wattmark$`, "TestMain builds the same package"},
	{`^pip install \./python$`, "the Python tests install that folder's wheel"},
	{`^pip install transformers torch$`, "it downloads gigabytes; CI has both, and runs them on that model"},
	{`^wattmark study (collect|cancel) `, "it needs a cluster, and is run in the tests of real Slurm and Kubernetes"},
	{`^wattmark bill --prometheus `, "it needs a Prometheus with a past, which the bill's own tests make"},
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

// An example is a command or a file, and the first page that has it.
type example struct {
	page  string
	words []string
	file  codeBlock
}

// examplesOf lists the commands and the files of some pages, each once.
func examplesOf(t *testing.T, pages []manualPage) (commands, files []example) {
	for _, p := range pages {
		for _, block := range p.blocks {
			switch block.language {
			case "sh":
				for _, words := range shellCommands(block.text) {
					if !slices.ContainsFunc(commands, func(e example) bool { return slices.Equal(e.words, words) }) {
						commands = append(commands, example{page: p.name, words: words})
					}
				}
			case "yaml", "toml":
				if !slices.ContainsFunc(files, func(e example) bool { return e.file == block }) {
					files = append(files, example{page: p.name, file: block})
				}
			case "", "text", "json", "csv", "go", "python", "dockerfile":
			default:
				t.Errorf("%s has a block of %s, which nothing checks; mark commands as sh", p.name, block.language)
			}
		}
	}
	return commands, files
}

// severalRuns matches the commands that take longest.
var severalRuns = regexp.MustCompile(`tune|-e sim|study\.yaml|--cycles|analyze|--repeat`)

func TestEveryCommandInTheManualRuns(t *testing.T) {
	commands, files := examplesOf(t, slices.Concat(readManual(t), helpPages(t), releasedManuals(t)))
	for _, list := range [][]exemption{notRun, onlyPlanned} {
		for i, e := range list {
			if !slices.ContainsFunc(commands, func(x example) bool { return exempt(list, x.words) == i }) {
				t.Errorf("no command matches %s any more; take it off the list", e.pattern)
			}
		}
	}

	bench := newManualBench(t)
	var first, rest []func()
	for _, e := range commands {
		line := strings.Join(e.words, " ")
		try := func() {
			t.Run(e.page+" "+line, func(t *testing.T) {
				i := exempt(notRun, e.words)
				if i >= 0 {
					t.Skip(notRun[i].reason)
				}
				bench.try(t, e.words)
			})
		}
		if severalRuns.MatchString(line) {
			first = append(first, try)
		} else {
			rest = append(rest, try)
		}
	}
	for _, e := range files {
		rest = append(rest, func() {
			t.Run(e.page+" "+e.file.language, func(t *testing.T) { bench.load(t, e.file) })
		})
	}

	// These mostly wait, so they are not held to -parallel.
	var running sync.WaitGroup
	slots := make(chan struct{}, 20)
	for _, try := range slices.Concat(first, rest) {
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
