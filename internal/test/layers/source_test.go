package layers

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A source is one parsed file of the module, by its path from the root.
type source struct {
	path string
	*ast.File
}

func parse(t *testing.T, path, text string) source {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), path, text, parser.ParseComments|parser.SkipObjectResolution)
	testbench.Must(t, err)
	return source{path, file}
}

// readSources leaves out tests. Files are parsed, not built, so that those of every platform are checked.
func readSources(t *testing.T) (sources []source) {
	t.Helper()
	root := testbench.Root()
	testbench.Must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		text, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			return err
		}
		sources = append(sources, parse(t, name, string(text)))
		return nil
	}))
	return sources
}

func (s source) withinAny(places ...string) bool {
	for _, place := range places {
		if within(s.path, place) {
			return true
		}
	}
	return false
}

// stringIn is the value of a string literal, or "" for any other node.
func stringIn(node ast.Node) string {
	literal, ok := node.(*ast.BasicLit)
	if !ok || literal.Kind != token.STRING {
		return ""
	}
	text, _ := strconv.Unquote(literal.Value) // the parser has accepted it
	return text
}

// lastName is c of a.b.c, or "" for what is not a name.
func lastName(node ast.Node) string {
	switch n := node.(type) {
	case *ast.Ident:
		return n.Name
	case *ast.SelectorExpr:
		return n.Sel.Name
	}
	return ""
}
