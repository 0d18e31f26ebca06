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

	"github.com/wattmark/wattmark/internal/test/testbench"
)

const module = "github.com/wattmark/wattmark/"

// order lists the packages from the top. Each may import only those after it.
var order = []string{
	"cmd/wattmark", "internal/reference", "internal/cli", "internal/bridge", library,
	"internal/study/tune", "internal/study/compare",
	"internal/study", "internal/study/cluster", "internal/job/doctor",
	"internal/job/experiment", "internal/job/proxy", "internal/job/measure", "internal/job/importer", "internal/job/task", "internal/job/record",
	"internal/compat/genaiperf", "internal/view/page", "internal/bench/spec", "internal/meter", "internal/meter/tally", "internal/sensor/powerlimit",
	"internal/view/chart", "internal/view/report", "internal/estimate",
	"internal/meter/result", "internal/meter/journal",
	"internal/bench/engine",
	"internal/bench/load", "internal/bench/protocol", "internal/bench/workload",
	"internal/bench/hf/tokenizer", "internal/bench/media",
	"internal/bench/hf/model", "internal/bench/hf/hub",
	"internal/sensor/amd", "internal/sensor/cpumodel", "internal/sensor/dcgm", "internal/sensor/nvml",
	"internal/sensor/rapl", "internal/sensor/smi", "internal/sensor",
	"internal/bench/runner", "internal/process", "internal/table", "internal/fileio",
	"internal/energy", "internal/stats", "internal/secret", "internal/httpurl", "internal/advice", "internal/notice",
}

const (
	library   = "."
	simulator = "internal/sim"
)

var forTests = []string{"internal/test/e2e", "internal/test/layers", "internal/test/testbench"}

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
	if slices.Contains(reached, "internal/bench/protocol") {
		found = append(found, "internal/meter reaches internal/bench/protocol")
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
		"internal/cli":            {"internal/sim", "internal/energy"},
		"internal/energy":         {"internal/sensor"},
		"internal/job/experiment": {"internal/sim"},
		"internal/meter/journal":  {"internal/bench/protocol", "internal/test/testbench"},
		"internal/meter":          {"internal/meter/journal"},
		"internal/sim":            {"internal/energy"},
		"internal/util":           nil,
	})
	want := []string{
		"internal/energy may not import internal/sensor",
		"internal/job/experiment may not import internal/sim",
		"internal/meter reaches internal/bench/protocol",
		"internal/meter/journal may not import internal/test/testbench",
		"internal/sim may not import internal/energy",
		"internal/util has no place in the order",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
