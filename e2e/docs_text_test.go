//go:build unix

package e2e

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// This file reads the manual, and checks what can be checked without running anything.

// A manualPage is one Markdown file, split into its fenced blocks and the rest.
type manualPage struct {
	name, prose string
	blocks      []codeBlock
}

type codeBlock struct{ language, text string }

var fence = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

func parsePage(name, text string) manualPage {
	p := manualPage{name: name, prose: fence.ReplaceAllString(text, "")}
	for _, m := range fence.FindAllStringSubmatch(text, -1) {
		p.blocks = append(p.blocks, codeBlock{m[1], m[2]})
	}
	return p
}

func readManual(t *testing.T) (pages []manualPage) {
	root := os.DirFS(testbench.Root())
	written, err := fs.Glob(root, "docs/*.md")
	testbench.Must(t, err)
	generated, err := fs.Glob(root, "docs/reference/*.md")
	testbench.Must(t, err)
	for _, name := range slices.Concat([]string{"README.md"}, written, generated) {
		text, err := fs.ReadFile(root, name)
		testbench.Must(t, err)
		pages = append(pages, parsePage(name, string(text)))
	}
	return pages
}

// releasedManuals is the blocks that each release's pages had.
func releasedManuals(t *testing.T) (pages []manualPage) {
	released := os.DirFS(filepath.Join(testbench.Root(), "testdata", "released"))
	names, err := fs.Glob(released, "manual-*/pages/*.md")
	testbench.Must(t, err)
	if len(names) == 0 {
		t.Fatal("there is no released manual")
	}
	for _, name := range names {
		text, err := fs.ReadFile(released, name)
		testbench.Must(t, err)
		pages = append(pages, parsePage(strings.Replace(name, "/pages/", "/", 1), string(text)))
	}
	return pages
}

var (
	shellWord = regexp.MustCompile(`(?:[^\s'"]|'[^']*'|"[^"]*")+`)
	quoted    = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
)

// shellCommands splits a script into its commands, each as its words. Comments, and where the
// output goes, are left out.
func shellCommands(script string) (commands [][]string) {
	for line := range strings.Lines(strings.ReplaceAll(script, "\\\n", " ")) {
		var words []string
		redirected := false
		for _, word := range append(shellWord.FindAllString(line, -1), "#") {
			comment := strings.HasPrefix(word, "#")
			if comment || slices.Contains([]string{"&&", "&", "|", ";"}, word) {
				if len(words) > 0 {
					commands = append(commands, words)
				}
				if words, redirected = nil, false; comment {
					break
				}
			} else if redirected = redirected || strings.HasPrefix(word, ">"); !redirected {
				words = append(words, quoted.ReplaceAllString(word, "$1$2"))
			}
		}
	}
	return commands
}

func TestAScriptIsSplitAsAShellWould(t *testing.T) {
	got := shellCommands("# a comment\na 'b c' \\\n  d#e # it's f\ng > h && i '{\"j\": 1}' | k &\n")
	if want := [][]string{{"a", "b c", "d#e"}, {"g"}, {"i", `{"j": 1}`}, {"k"}}; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %q", got)
	}
}

var (
	markdownLink    = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchors    = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// brokenLinks lists the relative links that lead to no file or no heading.
func brokenLinks(pages []manualPage) (broken []string) {
	anchors := map[string]bool{}
	for _, p := range pages {
		for _, m := range markdownHeading.FindAllStringSubmatch(p.prose, -1) {
			anchors[p.name+"#"+strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-")] = true
		}
	}
	for _, p := range pages {
		for _, m := range markdownLink.FindAllStringSubmatch(p.prose, -1) {
			if strings.Contains(m[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(m[1], "#")
			target := p.name
			if file != "" {
				target = path.Join(path.Dir(p.name), file)
			}
			if _, err := os.Stat(filepath.Join(testbench.Root(), target)); err != nil || anchor != "" && !anchors[target+"#"+anchor] {
				broken = append(broken, p.name+": "+m[1])
			}
		}
	}
	return broken
}

func TestTheManualsLinksResolve(t *testing.T) {
	pages := readManual(t)
	for _, link := range brokenLinks(pages) {
		t.Errorf("%s leads nowhere", link)
	}
	for _, p := range pages[1:] {
		if !strings.Contains(pages[0].prose, "]("+p.name+")") {
			t.Errorf("the README does not list %s", p.name)
		}
	}
	sample := parsePage("README.md", "## A `b`'s c\n[1](#a-bs-c) [2](#d) [3](LICENSE) [4](docs/none.md)\n```sh\n# d\n```\n")
	if got := brokenLinks([]manualPage{sample}); !slices.Equal(got, []string{"README.md: #d", "README.md: docs/none.md"}) {
		t.Errorf("of two broken links, it found %q", got)
	}
}

// The commands beside the figures take minutes. One that names no test would pass, and print nothing.
func TestTheManualCitesTestsThatExist(t *testing.T) {
	cited := 0
	for _, p := range readManual(t) {
		for _, m := range regexp.MustCompile("`(go test \\./(?:internal|e2e)[^`]*)`").FindAllStringSubmatch(p.prose, -1) {
			cited++
			words := shellWord.FindAllString(m[1], -1)
			var source []byte
			for _, word := range words {
				if !strings.HasPrefix(word, "./") {
					continue
				}
				names, _ := filepath.Glob(filepath.Join(testbench.Root(), word, "*_test.go"))
				if len(names) == 0 {
					t.Errorf("%s: %s has no tests", p.name, word)
				}
				for _, name := range names {
					text, err := os.ReadFile(name)
					testbench.Must(t, err)
					source = append(source, text...)
				}
			}
			for flag, kind := range map[string]string{"-run": "Test", "-bench": "Benchmark"} {
				at := slices.Index(words, flag)
				if at < 0 || words[at+1] == "'^$'" || words[at+1] == "NAME" {
					continue
				}
				for name := range strings.SplitSeq(strings.Trim(words[at+1], "'"), "|") {
					if !regexp.MustCompile(`func ` + kind + `\w*` + strings.TrimPrefix(name, kind)).Match(source) {
						t.Errorf("%s: nothing matches %s in %s", p.name, name, m[1])
					}
				}
			}
		}
	}
	if cited == 0 {
		t.Error("the figures cite no test")
	}
}
