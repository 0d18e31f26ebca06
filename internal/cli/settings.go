package cli

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

// This file makes flags of the table of settings, and reads them back.

// registerSettings defines the flags of a dialect, each under its title in the help.
func registerSettings(flags *pflag.FlagSet, dialect spec.Dialect) {
	for _, f := range dialect.Flags() {
		if f.Section != "" && flags.Lookup(f.Name) == nil {
			section(flags, f.Section, func(flags *pflag.FlagSet) { define(flags, f) })
		}
	}
}

func define(flags *pflag.FlagSet, f spec.Flag) {
	number, _ := spec.Number(f.Default)
	numbers, _ := f.Default.([]float64)
	text, _ := f.Default.(string)
	switch {
	case f.Unit == time.Second:
		flags.VarP(new(seconds(number*float64(time.Second))), f.Name, f.Short, f.Help)
	case f.Unit != 0:
		flags.VarP(timeIn{&number, f.Unit}, f.Name, f.Short, f.Help)
	case f.Kind == spec.String && f.Several == "":
		flags.StringP(f.Name, f.Short, text, f.Help)
	case f.Kind == spec.Boolean:
		flags.BoolP(f.Name, f.Short, f.Default == true, f.Help)
	case f.Kind == spec.Integer:
		flags.IntP(f.Name, f.Short, int(number), f.Help)
	case f.Kind == spec.Real:
		flags.Float64P(f.Name, f.Short, number, f.Help)
	case f.Item != "":
		flags.Float64SliceP(f.Name, f.Short, numbers, f.Help)
		flags.Lookup(f.Name).DefValue = spec.Text(numbers) // pflag would add six decimals
	default:
		flags.StringArrayP(f.Name, f.Short, nil, f.Help)
	}
}

// aliases has the other spellings of a dialect's flags, each with the main one.
func aliases(dialect spec.Dialect) map[string]string {
	main := map[string]string{}
	for _, f := range dialect.Flags() {
		for _, alias := range f.Aliases {
			main[alias] = f.Name
		}
	}
	return main
}

// givenFlags has the value of each flag that was given, by name. A duration is a number in the
// unit that its bare number has.
func givenFlags(flags *pflag.FlagSet) map[string]any {
	given := map[string]any{}
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Changed {
			given[f.Name] = valueOf(flags, f)
		}
	})
	return given
}

// valueOf ignores the errors of pflag's getters, which fail only for a flag of another type.
func valueOf(flags *pflag.FlagSet, f *pflag.Flag) (value any) {
	switch v := f.Value.(type) {
	case *seconds:
		return time.Duration(*v).Seconds()
	case timeIn:
		return *v.value
	case *optional:
		return *v.value
	}
	switch f.Value.Type() {
	case "bool":
		value, _ = flags.GetBool(f.Name)
	case "int":
		value, _ = flags.GetInt(f.Name)
	case "float64":
		value, _ = flags.GetFloat64(f.Name)
	case "float64Slice":
		numbers, _ := flags.GetFloat64Slice(f.Name)
		value = anyList(numbers)
	default:
		value = f.Value.String()
		if list, isList := f.Value.(pflag.SliceValue); isList {
			value = list.GetSlice()
		}
	}
	return value
}

func anyList[Item any](items []Item) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list
}
