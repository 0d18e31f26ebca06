package layers

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
)

const (
	module    = "github.com/wattmark/wattmark"
	library   = "."
	simulator = "internal/sim"
	forTests  = "internal/test"
	endToEnd  = "e2e"
)

// layers lists the folders from the top. A package belongs to the folder that it is in, at any
// depth, and may import only packages of its own layer and of later ones.
var layers = [][]string{
	{"cmd", "internal/reference"},
	{"internal/cli"},
	{"internal/bridge"},
	{library},
	{"internal/study"},
	{"internal/job"},
	{"internal/compat"},
	{"internal/view"},
	{"internal/bench"},
	{"internal/estimate"},
	{"internal/meter"},
	{"internal/sensor"},
	{"internal/energy", "internal/stats"},
	{"internal/notice", "internal/table", "internal/fileio", "internal/secret", "internal/httpurl", "internal/metricspage", "internal/process"},
}

// keptApart lists what a folder may not reach, even through other packages and though the layers allow it.
var keptApart = []struct{ from, to string }{
	{library, "internal/bench"},
	{library, "internal/compat"},
	{library, "internal/view"},
	// Figures come from the journal alone, so the arithmetic cannot ask a device.
	{"internal/meter/tally", "internal/process"},
	{"internal/energy", "internal/fileio"},
	{"internal/stats", "internal/fileio"},
}

func within(pkg, folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") }

// layerOf is -1 for a package that has no place.
func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(folders []string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return within(pkg, folder) })
	})
}

func mayImport(pkg, dep string) bool {
	switch {
	case within(pkg, forTests):
		return true
	case within(pkg, simulator):
		return within(dep, simulator)
	case within(dep, simulator):
		return pkg == "internal/cli" // which only serves it
	}
	return layerOf(dep) >= layerOf(pkg)
}

// A graph maps each package to those of the module that it imports.
type graph map[string][]string

func (g graph) reachedFrom(pkg string) []string {
	reached := []string{pkg}
	for i := 0; i < len(reached); i++ {
		for _, dep := range g[reached[i]] {
			if !slices.Contains(reached, dep) {
				reached = append(reached, dep)
			}
		}
	}
	return reached
}

func (g graph) violations() (found []string) {
	for pkg, deps := range g {
		if layerOf(pkg) < 0 && !within(pkg, simulator) && !within(pkg, forTests) && pkg != endToEnd {
			found = append(found, pkg+" is in no layer")
		}
		for _, dep := range deps {
			if !mayImport(pkg, dep) {
				found = append(found, pkg+" may not import "+dep)
			}
		}
		for _, rule := range keptApart {
			forbidden := func(dep string) bool { return within(dep, rule.to) }
			if within(pkg, rule.from) && slices.ContainsFunc(g.reachedFrom(pkg), forbidden) {
				found = append(found, fmt.Sprintf("%s reaches %s", pkg, rule.to))
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func readImports(t *testing.T) graph {
	imports := graph{}
	for _, file := range readSources(t) {
		pkg := path.Dir(file.path)
		deps := imports[pkg]
		for _, spec := range file.Imports {
			target := stringIn(spec.Path)
			if within(target, module) {
				deps = append(deps, path.Join(".", strings.TrimPrefix(target, module)))
			}
		}
		imports[pkg] = deps
	}
	return imports
}

func TestImportsPointOneWay(t *testing.T) {
	imports := readImports(t)
	if len(imports[library]) == 0 {
		t.Fatal("no import of the library was read")
	}
	for _, violation := range imports.violations() {
		t.Error(violation)
	}
}

func TestTheCheckCatchesEachKindOfViolation(t *testing.T) {
	got := graph{
		library:                   {"internal/job/record"},
		"internal/job/record":     {"internal/bench/spec"},
		"internal/cli":            {"internal/sim", "internal/energy"},
		"internal/energy":         {"internal/sensor/rapl"},
		"internal/job/experiment": {"internal/sim"},
		"internal/meter/journal":  {"internal/bench/protocol", "internal/test/testbench", "internal/meter/result"},
		"internal/sim":            {"internal/energy"},
		"internal/util":           nil,
	}.violations()
	want := []string{
		". reaches internal/bench",
		"internal/energy may not import internal/sensor/rapl",
		"internal/job/experiment may not import internal/sim",
		"internal/meter/journal may not import internal/bench/protocol",
		"internal/meter/journal may not import internal/test/testbench",
		"internal/sim may not import internal/energy",
		"internal/util is in no layer",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
