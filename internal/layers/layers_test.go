package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/testbench"
)

const module = "github.com/wattmark/wattmark/"

// order lists the packages from the top. Each may import only those after it.
var order = []string{
	"cmd/wattmark", "internal/cli", "internal/bridge", library,
	"internal/tune", "internal/compare",
	"internal/study", "internal/cluster", "internal/doctor",
	"internal/experiment", "internal/proxy", "internal/measure", "internal/importer", "internal/task", "internal/record",
	"internal/genaiperf", "internal/meter", "internal/meter/tally", "internal/powerlimit",
	"internal/page", "internal/chart", "internal/report", "internal/estimate",
	"internal/config", "internal/result", "internal/journal",
	"internal/engine",
	"internal/load", "internal/protocol", "internal/workload",
	"internal/tokenizer", "internal/media",
	"internal/model", "internal/hub",
	"internal/sensor/amd", "internal/sensor/cpumodel", "internal/sensor/dcgm", "internal/sensor/nvml",
	"internal/sensor/rapl", "internal/sensor/smi", "internal/sensor",
	"internal/runner", "internal/sheet",
	"internal/energy", "internal/stats", "internal/secret", "internal/advice",
}

const (
	library   = "."
	simulator = "internal/sim"
)

var forTests = []string{"internal/e2e", "internal/layers", "internal/testbench"}

// violations checks a map from each package to the module's packages it imports.
func violations(imports map[string][]string) (found []string) {
	for pkg, deps := range imports {
		rank := slices.Index(order, pkg)
		if rank < 0 && pkg != simulator && !slices.Contains(forTests, pkg) {
			found = append(found, pkg+" has no place in the order")
		}
		for _, dep := range deps {
			switch {
			case slices.Contains(forTests, pkg), dep == simulator && pkg == "internal/cli":
			case pkg == simulator, slices.Index(order, dep) <= rank:
				found = append(found, pkg+" may not import "+dep)
			}
		}
	}
	// Programs that only meter must not be made to carry the load generator.
	reached := []string{"internal/meter"}
	for i := 0; i < len(reached); i++ {
		for _, dep := range imports[reached[i]] {
			if !slices.Contains(reached, dep) {
				reached = append(reached, dep)
			}
		}
	}
	if slices.Contains(reached, "internal/protocol") {
		found = append(found, "internal/meter reaches internal/protocol")
	}
	slices.Sort(found)
	return found
}

// Files are parsed, not built, so that those of every platform are checked.
func TestImportsPointOneWay(t *testing.T) {
	imports := map[string][]string{}
	testbench.Must(t, fs.WalkDir(os.DirFS(testbench.Root()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(testbench.Root(), name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		deps := imports[path.Dir(name)]
		for _, spec := range file.Imports {
			target, _ := strconv.Unquote(spec.Path.Value)
			if dep, ours := strings.CutPrefix(target, module); ours {
				deps = append(deps, dep)
			}
		}
		imports[path.Dir(name)] = deps
		return nil
	}))
	for _, pkg := range order {
		if _, exists := imports[pkg]; !exists {
			t.Errorf("%s is in the order, and was not found", pkg)
		}
	}
	for _, v := range violations(imports) {
		t.Error(v)
	}
}

func TestTheCheckCatchesEachKindOfViolation(t *testing.T) {
	got := violations(map[string][]string{
		"internal/cli":        {"internal/sim", "internal/energy"},
		"internal/energy":     {"internal/sensor"},
		"internal/experiment": {"internal/sim"},
		"internal/journal":    {"internal/protocol", "internal/testbench"},
		"internal/meter":      {"internal/journal"},
		"internal/sim":        {"internal/energy"},
		"internal/util":       nil,
	})
	want := []string{
		"internal/energy may not import internal/sensor",
		"internal/experiment may not import internal/sim",
		"internal/journal may not import internal/testbench",
		"internal/meter reaches internal/protocol",
		"internal/sim may not import internal/energy",
		"internal/util has no place in the order",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
