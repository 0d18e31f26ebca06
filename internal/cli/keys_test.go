package cli

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/estimate/capacity"
	"github.com/wattmark/wattmark/internal/estimate/loads"
	"github.com/wattmark/wattmark/internal/job/doctor"
	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/bill"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// keysOf lists the paths in a type's JSON. A Figure and Stats are the same everywhere, and end a path.
func keysOf(path string, t reflect.Type) (keys []string) {
	switch t.Kind() {
	case reflect.Pointer:
		return keysOf(path, t.Elem())
	case reflect.Slice, reflect.Map:
		return keysOf(path+"[]", t.Elem())
	}
	if t.Kind() != reflect.Struct || t.Implements(reflect.TypeFor[json.Marshaler]()) || t == reflect.TypeFor[stats.Summary]() && path != "stats" {
		return []string{path}
	}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && name == "":
			keys = append(keys, keysOf(path, field.Type)...)
		case field.IsExported() && name != "-":
			keys = append(keys, keysOf(path+"."+cmp.Or(name, field.Name), field.Type)...)
		}
	}
	return keys
}

func settingsOf(path string, schema any) (keys []string) {
	node, _ := schema.(map[string]any)
	properties, _ := node["properties"].(map[string]any)
	for name, inner := range properties {
		keys = append(append(keys, path+"."+name), settingsOf(path+"."+name, inner)...)
	}
	return keys
}

func TestNoReleasedKeyHasGone(t *testing.T) {
	keys := settingsOf("experiment.yaml", llem.Schema())
	for name, document := range map[string]any{
		"result": result.Result{}, "stats": stats.Summary{}, "request": store.RequestRow{}, "study": aggregate.Study{}, "plan": aggregate.StudyPlan{},
		"compare": aggregate.Comparison{}, "check": aggregate.Check{}, "tune": aggregate.Tuning{}, "doctor": doctor.Report{}, "bill": bill.Bill{},
		"estimate": loads.Answer{}, "capacity": capacity.Plan{}, "record": record.Outcome{}, "idle": record.IdleOutcome{},
	} {
		keys = append(keys, keysOf(name, reflect.TypeOf(document))...)
	}
	testbench.Released(t, "keys.txt", keys)
}
