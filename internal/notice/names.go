package notice

import (
	"fmt"
	"slices"
	"strings"
)

// A Setting is something that a user can set, by whatever means. The constants are in package
// setting. Pass one as an argument to Errorf or to a method of Names, under the verb %s.
type Setting string

// String names the setting for a reader whose own spelling of it is not known.
func (s Setting) String() string {
	return "the " + strings.ReplaceAll(string(s), "-", " ") + " setting"
}

// To is the setting with a value, as in "--sensor rapl" or "measurement.sensors: rapl".
func (s Setting) To(value any) Assignment { return Assignment{s, value} }

// An Assignment is a setting with a value, as an argument of a message.
type Assignment struct {
	setting Setting
	value   any
}

func (a Assignment) String() string { return fmt.Sprintf("%s %v", a.setting, a.value) }

// Names says how one user spells the settings that they have: as flags, as keys of a file, or as
// options of a library.
type Names map[Setting]string

// Sprintf is fmt.Sprintf, with the settings among args spelt for this user.
func (n Names) Sprintf(format string, args ...any) string {
	return fmt.Sprintf(format, n.spell(args)...)
}

// Advise is Sprintf, or "" if this user lacks one of the settings among args.
func (n Names) Advise(format string, args ...any) string {
	if !n.hasAll(args) {
		return ""
	}
	return n.Sprintf(format, args...)
}

func (n Names) hasAll(args []any) bool {
	for _, arg := range args {
		s, isSetting := settingOf(arg)
		if isSetting && n[s] == "" {
			return false
		}
	}
	return true
}

func (n Names) spell(args []any) []any {
	spelt := slices.Clone(args)
	for i, arg := range args {
		s, isSetting := settingOf(arg)
		name := n[s]
		if !isSetting || name == "" {
			continue
		}
		assignment, hasValue := arg.(Assignment)
		switch {
		case !hasValue:
			spelt[i] = name
		case strings.HasPrefix(name, "-"):
			spelt[i] = fmt.Sprintf("%s %v", name, assignment.value)
		default:
			spelt[i] = fmt.Sprintf("%s: %v", name, assignment.value)
		}
	}
	return spelt
}

func settingOf(arg any) (Setting, bool) {
	switch arg := arg.(type) {
	case Setting:
		return arg, true
	case Assignment:
		return arg.setting, true
	}
	return "", false
}
