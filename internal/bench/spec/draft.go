package spec

import (
	"fmt"
	"slices"
	"sync"

	"github.com/wattmark/wattmark/internal/bench/media"
)

// A draft is an experiment that is being resolved, with the parts that it may turn out not to have.
type draft struct {
	Experiment
	images   media.Images
	audio    media.Audio
	sessions Sessions
}

// filling is the entries that name a field.
var filling = sync.OnceValue(func() []key {
	return slices.DeleteFunc(slices.Clone(keys()), func(k key) bool { return k.field == nil })
})

// fill gives each field that the table names its setting's value, or the default. It passes over
// the settings of other engines and modes.
func (r *resolver) fill() {
	for _, k := range filling() {
		section := Scope(k.path)
		if section != "" && section != r.Engine && section != r.mode {
			continue
		}
		value := r.fallback(k.path)
		if r.has(k.path) {
			value = r.get(k.path)
		}
		assign(k.field(&r.draft), value)
	}
}

// assign stores a checked value, or nil for zero.
func assign(field, value any) {
	number, _ := Number(value)
	switch field := field.(type) {
	case *string:
		*field = as[string](value)
	case *bool:
		*field = as[bool](value)
	case *int:
		*field = int(number)
	case *float64:
		*field = number
	case *[]float64:
		*field = as[[]float64](value)
	case *[]int:
		for _, item := range as[[]float64](value) {
			*field = append(*field, int(item))
		}
	default:
		panic(fmt.Sprintf("the table of settings fills a %T", field))
	}
}
