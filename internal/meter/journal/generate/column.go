package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A column is how a field of a request stands in a result's table.
type column struct {
	Column string
	// OnClock says that it is a moment, which the table counts from the window's start.
	OnClock bool
	// Varied says that a dictionary of its texts would save nothing.
	Varied bool
}

func columnOf(f field, tag string) (column, error) {
	name, option, _ := strings.Cut(tag, ",")
	usual := f.Key
	if f.IsDuration() {
		usual += "_s"
	}
	c := column{Column: cmp.Or(name, usual)}
	c.OnClock = option == "clock" && f.IsDuration()
	c.Varied = option == "varied" && f.Kind == "text"
	if option != "" && !c.OnClock && !c.Varied {
		return c, fmt.Errorf("its column cannot be %q; a duration can be clock, and a string varied", option)
	}
	return c, nil
}

// IsDuration reports whether the table holds it as seconds.
func (f field) IsDuration() bool { return f.Type == "time.Duration" }

// NullIfZero reports whether the table shows a zero as null, since it stands for "not given".
func (f field) NullIfZero() bool {
	return f.Optional && !f.Pointer && !f.IsDuration() && f.Kind != "bool"
}

// RowName is its name in the struct of a row.
func (f field) RowName() string {
	if f.Column == "id" {
		return "ID"
	}
	var name strings.Builder
	for word := range strings.FieldsFuncSeq(f.Column, func(r rune) bool { return r == '_' }) {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}

// RowType is its type in the struct of a row, without a star.
func (f field) RowType() string {
	switch {
	case f.IsDuration():
		return "float64"
	case f.Kind == "text":
		return "string"
	}
	return f.Type
}

// columns hands the template each field once: first those that it places by name, then the rest.
type columns struct{ left []field }

// Take gives the field whose column has that name.
func (c *columns) Take(name string) (field, error) {
	i := slices.IndexFunc(c.left, func(f field) bool { return f.Column == name })
	if i < 0 {
		return field{}, fmt.Errorf("no field of Request has the column %s, which stored results have", name)
	}
	taken := c.left[i]
	c.left = slices.Delete(c.left, i, i+1)
	return taken, nil
}

// Rest gives the fields that have not been taken.
func (c *columns) Rest() []field { return c.left }
