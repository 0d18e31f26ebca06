package figures

import (
	"encoding/json"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestAFigureSurvivesJSON(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		known := rapid.Map(rapid.Make[energy.Estimate](), Known)
		null := rapid.Map(rapid.StringN(1, -1, -1), Null)
		want := rapid.OneOf(known, null).Draw(t, "figure")
		text, err := json.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		got := Known(energy.Exactly(1)) // which must not show through
		if err := json.Unmarshal(text, &got); err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%s gave %+v", text, got)
		}
	})
}

func TestAFigureThatNobodyFilledInIsNullWithAReason(t *testing.T) {
	got, err := json.Marshal(Figure{})
	testbench.Must(t, err)
	if string(got) != `{"value":null,"reason":"this result does not have it"}` {
		t.Errorf("got %s", got)
	}
}

func TestAValueWithoutItsIntervalIsNoFigure(t *testing.T) {
	for _, text := range []string{`{"value":1}`, `{"value":1,"low":1}`, `{"low":1,"high":2}`, `null`} {
		var got Figure
		testbench.Must(t, json.Unmarshal([]byte(text), &got))
		if got.Estimate != nil {
			t.Errorf("%s gave %+v", text, got.Estimate)
		}
	}
}

func TestArithmeticOnFigures(t *testing.T) {
	ten := Known(energy.Estimate{Value: 10, Low: 8, High: 14})
	lost := Null("the sensor was lost")
	for name, c := range map[string]struct{ got, want Figure }{
		"a sum":                 {ten.Plus(ten), Known(energy.Estimate{Value: 20, Low: 16, High: 28})},
		"a ratio":               {ten.Per(2), Known(energy.Estimate{Value: 5, Low: 4, High: 7})},
		"a missing first term":  {lost.Plus(ten), lost},
		"a missing second term": {ten.Plus(lost), lost},
		"none of a missing one": {lost.Times(0), lost},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("%s: got %+v", name, c.got)
		}
	}
}
