package main

import (
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A schema is the part of JSON Schema that our two use. They are read as YAML, which JSON is too,
// since that keeps the properties in their order.
type schema struct {
	Description      string
	Ref              string `yaml:"$ref"`
	Type             any    // a name, or several
	Enum             []any
	Const, Default   any
	Minimum, Maximum *float64
	Items            *schema
	AnyOf            []schema `yaml:"anyOf"`
	Properties       properties
	Defs             properties `yaml:"$defs"`
}

type property struct {
	name string
	schema
}

type properties []property

func (p *properties) UnmarshalYAML(node *yaml.Node) error {
	for pair := range slices.Chunk(node.Content, 2) {
		next := property{name: pair[0].Value}
		if err := pair[1].Decode(&next.schema); err != nil {
			return err
		}
		*p = append(*p, next)
	}
	return nil
}

func readSchema(root fs.FS, name string) (schema, error) {
	var s schema
	text, err := fs.ReadFile(root, name)
	if err != nil {
		return s, err
	}
	err = yaml.Unmarshal(text, &s)
	return s, err
}

// flatten lists a property and all those below it, each under its dotted key.
func (p property) flatten() []property {
	children := p.Properties
	if p.Items != nil && p.Items.Properties != nil {
		p.name += "[]"
		children = p.Items.Properties
	}
	all := []property{p}
	for _, child := range children {
		child.name = childKey(p.name, child.name)
		all = append(all, child.flatten()...)
	}
	return all
}

// values says which values are valid. It leaves out null, which nearly every key may be.
func (s schema) values() string {
	definition, isDefined := strings.CutPrefix(s.Ref, "#/$defs/")
	switch {
	case isDefined:
		return fmt.Sprintf("[%s](#%s)", definition, definition)
	case s.Const != nil:
		return literal(s.Const)
	case s.AnyOf != nil:
		return s.AnyOf[0].values()
	case s.Enum != nil:
		return strings.Join(withoutNull(s.Enum, literal), ", ")
	case s.Items != nil && s.Items.values() != "":
		return "array of " + s.Items.values()
	case s.Minimum != nil && s.Maximum != nil:
		return fmt.Sprintf("%s, %s to %s", s.typeName(), plain(*s.Minimum), plain(*s.Maximum))
	}
	return s.typeName()
}

func (s schema) typeName() string {
	names, several := s.Type.([]any)
	if !several {
		names = []any{s.Type}
	}
	return strings.Join(withoutNull(names, plain), " or ")
}

func (s schema) defaultValue() string {
	if s.AnyOf != nil {
		return s.AnyOf[0].defaultValue()
	}
	if s.Default == nil {
		return ""
	}
	return literal(s.Default)
}

func withoutNull(values []any, spell func(any) string) (spelt []string) {
	for _, v := range values {
		if v != nil && v != "null" {
			spelt = append(spelt, spell(v))
		}
	}
	return spelt
}

func literal(v any) string { return code(plain(v)) }

// plain spells a value with no exponent.
func plain(v any) string {
	if number, ok := v.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(v)
}

// writeSections gives one table to the properties that hold no others, and one to each that does.
func writeSections(out *markdown, all properties, header []string, row func(property) []string) {
	var top [][]string
	var sections []property
	for _, p := range all {
		if len(p.flatten()) == 1 {
			top = append(top, row(p))
		} else {
			sections = append(sections, p)
		}
	}
	out.table(header, top)
	for _, section := range sections {
		out.heading(2, section.name)
		writeSection(out, section, header, row)
	}
}

func writeSection(out *markdown, section property, header []string, row func(property) []string) {
	if section.Description != "" {
		out.paragraph(section.Description)
	}
	var rows [][]string
	for _, p := range section.flatten()[1:] {
		if p.Properties == nil || p.Description != "" {
			rows = append(rows, row(p))
		}
	}
	if rows != nil {
		out.table(header, rows)
	}
}

func writeKeys(out *markdown, root fs.FS) error {
	s, err := readSchema(root, "docs/experiment.schema.json")
	if err != nil {
		return err
	}
	out.paragraph("A dot stands for nesting, and may also be written in the file. [Experiments](../experiments.md) and [Studies](../studies.md) show whole files.")
	writeSections(out, s.Properties, []string{"Key", "Values", "Default", "Meaning"}, func(p property) []string {
		return []string{code(p.name), p.values(), p.defaultValue(), p.Description}
	})
	return nil
}

func writeResult(out *markdown, root fs.FS) error {
	s, err := readSchema(root, "docs/result.schema.json")
	if err != nil {
		return err
	}
	header := []string{"Field", "Values", "Meaning"}
	row := func(p property) []string { return []string{code(p.name), p.values(), p.Description} }
	out.paragraph(s.Description + " [Results](../results.md) describes the folder.")
	writeSections(out, s.Properties, header, row)
	out.heading(2, "Shared shapes")
	for _, definition := range s.Defs {
		out.heading(3, definition.name)
		writeSection(out, definition, header, row)
	}
	return nil
}
