package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// A structure is a struct type of package journal.
type structure struct {
	Name   string
	Fields []field
}

type field struct {
	Name    string
	Comment string
	// Type is without the star of a Pointer, and Kind is one of the values of kinds.
	Type    string
	Kind    string
	Pointer bool
	Key     string // in JSON
	// Optional says that it is left out when it is nil or zero.
	Optional bool
	// Bit marks an optional field as present in a packed row.
	Bit int
	column
}

// kinds has the types that a field may have.
var kinds = map[string]string{
	"string": "text", "Phase": "text", "bool": "bool", "int": "integer", "int64": "integer", "time.Duration": "integer", "float64": "float",
}

// Value is the field's value in a variable r, where it is present.
func (f field) Value() string {
	if f.Pointer {
		return "*r." + f.Name
	}
	return "r." + f.Name
}

// Present is the condition under which an optional field of r is stored.
func (f field) Present() string {
	switch {
	case f.Pointer:
		return "r." + f.Name + " != nil"
	case f.Kind == "text":
		return "r." + f.Name + ` != ""`
	case f.Kind == "bool":
		return "r." + f.Name
	}
	return "r." + f.Name + " != 0"
}

// Target is where a value is read into: r, or the struct held, which r then points into.
func (f field) Target() string {
	if f.Pointer {
		return "held." + f.Name
	}
	return "r." + f.Name
}

// OutsideType is Type as other packages write it.
func (f field) OutsideType() string {
	if token.IsExported(f.Type) {
		return "journal." + f.Type
	}
	return f.Type
}

// HasKind reports whether any field is of that kind.
func (s structure) HasKind(kind string) bool {
	return slices.ContainsFunc(s.Fields, func(f field) bool { return f.Kind == kind })
}

// readStruct reads the source and not the compiled type, so that stale output cannot stop it.
func readStruct(dir, file, name string) (structure, error) {
	path := filepath.Join(dir, file)
	source, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
	if err != nil {
		return structure{}, err
	}
	for node := range ast.Preorder(source) {
		if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.Name == name {
			return structureOf(name, spec.Type.(*ast.StructType))
		}
	}
	return structure{}, fmt.Errorf("%s has no type %s", path, name)
}

func structureOf(name string, declared *ast.StructType) (structure, error) {
	s := structure{Name: name}
	bits := 0
	for _, line := range declared.Fields.List {
		if len(line.Names) != 1 || line.Tag == nil {
			return s, fmt.Errorf("give each field of %s a line of its own, with a name and a json tag", name)
		}
		f, err := fieldOf(line)
		if err != nil {
			return s, fmt.Errorf("%s.%s: %w", name, f.Name, err)
		}
		if f.Optional {
			f.Bit = bits
			bits++
		}
		s.Fields = append(s.Fields, f)
	}
	return s, nil
}

func fieldOf(line *ast.Field) (field, error) {
	f := field{Name: line.Names[0].Name}
	f.Comment = strings.Join(strings.Fields(line.Doc.Text()+line.Comment.Text()), " ")
	f.Type, f.Pointer = strings.CutPrefix(types.ExprString(line.Type), "*")
	f.Kind = kinds[f.Type]
	if f.Kind == "" {
		return f, errors.New("make it a string, bool, int, int64, float64 or time.Duration, or a pointer to one")
	}
	tag := reflect.StructTag(strings.Trim(line.Tag.Value, "`"))
	key, option, _ := strings.Cut(tag.Get("json"), ",")
	if key == "" || key == "-" {
		return f, errors.New("give it a name in its json tag")
	}
	f.Key = key
	f.Optional = f.Pointer || option == "omitempty"
	var err error
	f.column, err = columnOf(f, tag.Get("column"))
	return f, err
}
