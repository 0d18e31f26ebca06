package wattmark_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestNoReleasedGoNameHasGoneOrChanged(t *testing.T) {
	const path = "github.com/wattmark/wattmark"
	exports, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", path).Output()
	testbench.Must(t, err)
	library, err := importer.ForCompiler(token.NewFileSet(), "gc", func(string) (io.ReadCloser, error) {
		return os.Open(strings.TrimSpace(string(exports)))
	}).Import(path)
	testbench.Must(t, err)

	var names []string
	// A parameter's name is no part of the promise.
	var spell func(types.Type) string
	spell = func(of types.Type) string {
		f, ok := of.(*types.Signature)
		if !ok {
			return types.TypeString(of, types.RelativeTo(library))
		}
		var lists [2][]string
		for i, list := range []*types.Tuple{f.Params(), f.Results()} {
			for v := range list.Variables() {
				lists[i] = append(lists[i], spell(v.Type()))
			}
		}
		return fmt.Sprintf("func(%s) (%s)", strings.Join(lists[0], ", "), strings.Join(lists[1], ", "))
	}
	add := func(prefix string, o types.Object) {
		if !o.Exported() {
			return
		}
		name := prefix + o.Name() + " " + spell(o.Type())
		if c, ok := o.(*types.Const); ok {
			name += " = " + c.Val().String()
		}
		if names = append(names, name); strings.Contains(name, "/internal/") {
			t.Errorf("%s lets an internal type out", name)
		}
	}
	for _, name := range library.Scope().Names() {
		o := library.Scope().Lookup(name)
		if _, isType := o.(*types.TypeName); !isType || !o.Exported() {
			add("", o)
			continue
		}
		kind := spell(o.Type().Underlying())
		if s, ok := o.Type().Underlying().(*types.Struct); ok {
			kind = "struct"
			for field := range s.Fields() {
				add(name+".", field)
			}
		}
		names = append(names, name+" type "+kind)
		for method := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
			add(name+".", method.Obj())
		}
	}
	testbench.Released(t, "library.txt", names)
}
