package estimate

import (
	"errors"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// traceOf has a task for each of the models.
func traceOf(models ...string) Trace {
	return func(each func(Size, string) error) error {
		for _, model := range models {
			if err := each(Size{Input: 100, Output: 50}, model); err != nil {
				return err
			}
		}
		return nil
	}
}

func TestATraceOfSeveralModelsIsNotSummedAsOne(t *testing.T) {
	mixed := traceOf("llama", "Llama:latest", "qwen", "")
	for _, c := range []struct {
		model    string
		anySetup bool
		tasks    int
		says     string
	}{{"llama", false, 3, "leaves out"}, {"qwen:latest", false, 2, "(2 of 4)"}, {"llama", true, 4, "includes"}, {"", false, 4, "several models"}} {
		e, err := estimatorOf(t, Setup{Model: c.model}, tokenRows(40)).For(Use{AnySetup: c.anySetup})
		testbench.Must(t, err)
		a, err := e.Trace("trace.csv", mixed)
		testbench.Must(t, err)
		if a.Tasks != c.tasks || !warned(a, "other_models") || !strings.Contains(a.Warnings[len(a.Warnings)-1].Message, c.says) {
			t.Errorf("%+v: got %d tasks, and %v", c, a.Tasks, a.Warnings)
		}
	}
	one := traceOf("llama", "llama:latest")
	for _, model := range []string{"llama", ""} {
		if a, err := estimatorOf(t, Setup{Model: model}, tokenRows(40)).Trace("trace.csv", one); err != nil || a.Tasks != 2 || warned(a, "other_models") {
			t.Errorf("one model, on a profile of %q: got %+v, %v", model, a, err)
		}
	}
	if _, err := estimatorOf(t, Setup{Model: "llama:70b"}, tokenRows(40)).Trace("trace.csv", one); !errors.Is(err, ErrSetup) {
		t.Errorf("with no task of the profile's model, got %v", err)
	}
}

func TestTheLatestTagNamesNoOtherModel(t *testing.T) {
	var b Book
	testbench.Must(t, b.Add("p", NewProfile(Setup{Model: "llama"}, tokenRows(1)), false))
	testbench.Must(t, b.Admits("p", Setup{Model: "llama:latest"}))
	if err := b.Admits("p", Setup{Model: "llama:1b"}); !errors.Is(err, ErrSetup) {
		t.Errorf("with another tag, got %v", err)
	}
}
