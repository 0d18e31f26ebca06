package layers

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// This file holds the rules for what wattmark says. They go by names and not by types, so they
// catch the usual slips, and not a determined way round.

const notices = "internal/notice"

// A rule lists what a file does wrong.
type rule func(source) []string

// foreignWording is what other programs and libraries say, which has no code to go by.
var foreignWording = []string{`"yaml: "`, `"toml: "`, `"exceeded max depth"`}

var (
	// messageName matches the fields and variables that hold text for people.
	messageName = regexp.MustCompile(`^([Mm]essage|[Rr]eason|Detail|Error)$`)
	// searching matches the functions and methods of strings and regexp that look into a text.
	searching = regexp.MustCompile(`^(Contains|HasPrefix|HasSuffix|TrimPrefix|TrimSuffix|Cut|Replace|Split|Index|LastIndex|EqualFold|MatchString|FindString)`)
)

func holdsMessage(expr ast.Expr) bool {
	for node := range ast.Preorder(expr) {
		if messageName.MatchString(lastName(node)) {
			return true
		}
	}
	return false
}

func readsNoMessage(s source) (found []string) {
	if s.withinAny(notices, simulator, forTests) {
		return nil
	}
	for node := range ast.Preorder(s.File) {
		var reads bool
		switch n := node.(type) {
		case *ast.CallExpr:
			_, isSelected := n.Fun.(*ast.SelectorExpr)
			isSearch := isSelected && searching.MatchString(lastName(n.Fun)) && len(n.Args) > 0
			isForeign := slices.ContainsFunc(n.Args, func(arg ast.Expr) bool { return slices.Contains(foreignWording, types.ExprString(arg)) })
			reads = isSearch && !isForeign && holdsMessage(n.Args[0])
		case *ast.BinaryExpr:
			isComparison := n.Op == token.EQL || n.Op == token.NEQ
			reads = isComparison && strings.Contains(stringIn(n.Y), " ") && holdsMessage(n.X)
		}
		if reads {
			found = append(found, "reads a message in "+types.ExprString(node.(ast.Expr)))
		}
	}
	return found
}

// commandName matches the commands that make a journal, as a whole string or after the program's name.
var commandName = regexp.MustCompile(`(^|wattmark )(run|profile|analyze|measure|proxy|import|record|idle|doctor)($| -)`)

func tallyNamesNoCommand(s source) (found []string) {
	if !s.withinAny("internal/meter/tally", "internal/energy", "internal/meter/figures", "internal/meter/result") {
		return nil
	}
	for node := range ast.Preorder(s.File) {
		if field, ok := node.(*ast.SelectorExpr); ok && field.Sel.Name == "Command" {
			found = append(found, "asks for the command in "+types.ExprString(field))
		}
		text := stringIn(node)
		isKindOfUsage := text == "idle" && s.path == "internal/meter/result/usage.go"
		if commandName.MatchString(text) && !isKindOfUsage {
			found = append(found, fmt.Sprintf("names a command in %q", text))
		}
	}
	return found
}

// takesCode matches the calls whose first argument is a code.
var takesCode = regexp.MustCompile(`(^notice\.(New|Code)|\.(AddOnce|Warn)|(?i:warnings|notes|caveats|findings|found)\.(Add|Has))$`)

func codesAreConstants(s source) (found []string) {
	if s.withinAny(simulator, forTests) {
		return nil
	}
	for node := range ast.Preorder(s.File) {
		var code string
		switch n := node.(type) {
		case *ast.CallExpr:
			if len(n.Args) > 0 && takesCode.MatchString(types.ExprString(n.Fun)) {
				code = stringIn(n.Args[0])
			}
		case *ast.KeyValueExpr:
			if lastName(n.Key) == "Code" {
				code = stringIn(n.Value)
			}
		case *ast.BinaryExpr:
			if lastName(n.X) == "Code" {
				code = stringIn(n.Y)
			}
		}
		if code != "" {
			found = append(found, fmt.Sprintf("spells out the code %q", code))
		}
	}
	return found
}

// mayNameFlags is the places that know how their user gives settings.
var mayNameFlags = []string{
	"internal/meter/bill", // one command's, whose settings no file gives
	"internal/cli", "internal/compat", "internal/bench/spec", "internal/reference", simulator, forTests,
	"internal/meter/journal/facts.go",  // how the first release spelt them
	"internal/study/compare/repeat.go", // whole command lines, for a stored result's own command
	"internal/study/alike.go",          // a stored warning, which gives both spellings
}

// ownFlags has, by folder, the flags of ours that its messages may still spell out. No file can
// give these, so nothing has another name for them.
var ownFlags = map[string][]string{
	"internal/estimate":        {"--reset", "--any-setup"},
	"internal/job/experiment":  {"--prepare"},
	"internal/job/proxy":       {"--listen", "--upstream", "--record", "--replica", "--gpus"},
	"internal/job/service":     {"--listen", "--record", "--max-labels", "--baseline"},
	"internal/job/watch":       {"--replica", "--api-key-env"},
	"internal/job/record":      {"--reset", "--from", "--decimal"},
	"internal/meter/tally":     {"--price", "--carbon-intensity", "--pue"}, // report takes them for any result
	"internal/sensor/cpumodel": {"--cpu-watts"},
	"internal/study":           {"--resume", "--resume-dir", "--prepare", "--skip-preflight", "--max-runs", "--power-limits", "--clocks", "--change-gpus", "--highest-load", "--into"},
	"internal/view/report":     {"--verbose", "--streaming"}, // the second only to one who ran profile
}

// foreignFlags has other programs' flags, such as Docker's, likewise.
var foreignFlags = map[string][]string{
	"internal/sensor/anypage":      {"--interval", "--metrics-interval-ms"},
	"internal/job/doctor":          {"--runtime"},
	"internal/job/watch":           {"--metrics", "--enable-metrics"},
	"internal/job/importer":        {"--power-usage", "--watch", "--csv", "--showpower", "--showuse"},
	"internal/sensor/dcgm":         {"--rm", "--gpus", "--cap-add", "--collect-interval"},
	"internal/sensor/nvml/nvml.go": {"--gpus"},
	"internal/sensor/rapl":         {"--security-opt"},
}

func (s source) isListed(flag string, byFolder map[string][]string) bool {
	for folder, flags := range byFolder {
		if within(s.path, folder) && slices.Contains(flags, flag) {
			return true
		}
	}
	return false
}

var (
	flagInProse = regexp.MustCompile(`(?:^|[ ('"])(--[a-z][a-z-]*)`)
	// commandLine matches a command to be typed as it stands, whoever reads it.
	commandLine = regexp.MustCompile(`wattmark [a-z]+( FILE)? --[a-z-]+`)
)

func namesNoFlag(s source) (found []string) {
	if s.withinAny(mayNameFlags...) {
		return nil
	}
	for node := range ast.Preorder(s.File) {
		text := stringIn(node)
		if !strings.Contains(text, " ") { // then it is an argument for another program
			continue
		}
		for _, match := range flagInProse.FindAllStringSubmatch(commandLine.ReplaceAllString(text, ""), -1) {
			flag := match[1]
			if !s.isListed(flag, ownFlags) && !s.isListed(flag, foreignFlags) {
				found = append(found, "names the flag "+flag+", and not a constant of package setting")
			}
		}
	}
	return found
}

// checkConstants finds the codes and settings that nothing uses, and the codes that share a
// spelling or have no entry for the manual.
func checkConstants(sources []source) (found []string) {
	used := map[string]bool{}
	for _, s := range sources {
		for node := range ast.Preorder(s.File) {
			if name, ok := node.(*ast.SelectorExpr); ok && !s.withinAny(forTests) {
				used[lastName(name.X)+"."+name.Sel.Name] = true
			}
		}
	}
	spelt := map[string]bool{}
	for _, s := range sources {
		for node := range ast.Preorder(s.File) {
			constant, ok := node.(*ast.ValueSpec)
			if !ok || len(constant.Values) != 1 || stringIn(constant.Values[0]) == "" {
				continue
			}
			kind := lastName(constant.Type)
			if kind != "Code" && kind != "Setting" {
				continue
			}
			name := s.Name.Name + "." + constant.Names[0].Name
			spelling := kind + stringIn(constant.Values[0])
			switch {
			case !s.withinAny(notices):
				found = append(found, name+" is outside "+notices)
			case spelt[spelling]:
				found = append(found, name+" is spelt like another")
			case !used[name]:
				found = append(found, name+" is not used")
			case kind == "Code" && !strings.HasPrefix(constant.Doc.Text(), constant.Names[0].Name+": "):
				found = append(found, name+" has no comment that begins with its name and a colon")
			}
			spelt[spelling] = true
		}
	}
	return found
}

func TestNoticesKeepToTheirRules(t *testing.T) {
	sources := readSources(t)
	if len(sources) == 0 {
		t.Fatal("no source was read")
	}
	for _, s := range sources {
		for _, check := range []rule{readsNoMessage, tallyNamesNoCommand, codesAreConstants, namesNoFlag} {
			for _, fault := range check(s) {
				t.Errorf("%s %s", s.path, fault)
			}
		}
	}
	for _, fault := range checkConstants(sources) {
		t.Error(fault)
	}
}

func TestEachRuleForNoticesCanFail(t *testing.T) {
	const tally, job, cli = "internal/meter/tally/a.go", "internal/job/a.go", "internal/cli/a.go"
	for _, c := range []struct {
		check      rule
		path, code string
		want       int
	}{
		{readsNoMessage, job, `strings.Contains(w.Message, "some cards")`, 1},
		{readsNoMessage, cli, `strings.Cut(err.Error(), ";")`, 1},
		{readsNoMessage, job, `diskFull.MatchString(res.Error)`, 1},
		{readsNoMessage, job, `strings.NewReplacer("a", "b").Replace(reason)`, 1},
		{readsNoMessage, job, `f.Reason == "no request succeeded"`, 1},
		{readsNoMessage, job, `f.Reason == ""`, 0},
		{readsNoMessage, job, `strings.TrimPrefix(err.Error(), "yaml: ")`, 0},
		{tallyNamesNoCommand, tally, `log.Header.Setup.Command == "proxy"`, 2},
		{tallyNamesNoCommand, tally, `"see wattmark doctor"`, 1},
		{tallyNamesNoCommand, job, `Setup{Command: "proxy"}`, 0},
		{codesAreConstants, job, `r.Warnings.Add("drift", "It drifts.")`, 1},
		{codesAreConstants, job, `notice.Notice{Code: "drift"}`, 1},
		{codesAreConstants, job, `w.Code != "drift"`, 1},
		{codesAreConstants, job, `r.Warnings.Add(runcode.Drift, "It drifts.")`, 0},
		{namesNoFlag, job, `"leave it out with --gpus"`, 1},
		{namesNoFlag, cli, `"leave it out with --gpus"`, 0},
		{namesNoFlag, job, `exec.Command("docker", "--gpus")`, 0},
		{namesNoFlag, job, `"see wattmark doctor --dcgm-config"`, 0},
	} {
		found := c.check(parse(t, c.path, "package a\nvar _ = "+c.code))
		if len(found) != c.want {
			t.Errorf("%s in %s gives %q, want %d faults", c.code, c.path, found, c.want)
		}
	}
}

func TestTheCheckOfConstantsCanFail(t *testing.T) {
	got := checkConstants([]source{
		parse(t, notices+"/codes.go", `package notice
			const (
				// Good: It is well.
				Good Code = "good"
				// Twin: It is the same.
				Twin Code = "good"
				// Idle: Nothing gives it.
				Idle Code = "idle"
				Bare Code = "bare"
			)`),
		parse(t, "internal/job/a.go", `package job
			const own notice.Code = "own"
			var _ = []notice.Code{notice.Good, notice.Twin, notice.Bare, own}`),
	})
	want := []string{
		"notice.Twin is spelt like another",
		"notice.Idle is not used",
		"notice.Bare has no comment that begins with its name and a colon",
		"job.own is outside internal/notice",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
