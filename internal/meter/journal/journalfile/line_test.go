package journalfile

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func bodyFor(t rapid.TB, r journal.Record) []byte {
	line, err := appendLine(nil, r)
	if err != nil {
		t.Fatal(err)
	}
	body, ok := bodyOf(line)
	if !ok {
		t.Fatalf("the checksum of %s fails", line)
	}
	return body
}

// checkCodec holds the generated code to encoding/json, in both directions.
func checkCodec[Row any](t *rapid.T, want Row, record journal.Record, decode func([]byte) (Row, bool)) {
	ours := bodyFor(t, record)
	theirs, _ := decodeRecord(ours)
	if !reflect.DeepEqual(theirs, record) {
		t.Fatalf("encoding/json read %+v from %s", theirs, ours)
	}
	standard, _ := json.Marshal(record)
	withLaterKey := bytes.Replace(ours, []byte(`:{`), []byte(`:{"later":{"a":1},`), 1)
	for _, body := range [][]byte{ours, standard, withLaterKey} {
		got, _ := decode(body)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%s gave %+v", body, got)
		}
	}
}

func TestAnyRequestSurvivesItsLine(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		plain := rapid.StringMatching(`[a-z,:{}/ ]{0,8}`)
		text := rapid.SampledFrom([]*rapid.Generator[string]{plain, rapid.String()}).Draw(t, "text")
		config := rapid.MakeConfig{Kinds: map[reflect.Kind]*rapid.Generator[any]{reflect.String: text.AsAny()}}
		want := rapid.MakeCustom[journal.Request](config).Draw(t, "request")
		checkCodec(t, want, journal.Record{Request: &want}, decodeRequest)
	})
}

func TestAnyReadingSurvivesItsLine(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		want := rapid.Make[journal.Reading]().Draw(t, "reading")
		checkCodec(t, want, journal.Record{Reading: &want}, decodeReading)
	})
}

// The released writer put the keys in this order, and always wrote the lag.
func TestAReleasedLineIsReadWithoutEncodingJSON(t *testing.T) {
	c := cursor{rest: []byte(`{"phase":"measured","id":7,"start":-5,"lag":0,"end":9,"model_load":2,"output":0,"model":"a,b}","tenant":"t"}}`)}
	got := scanRequest(&c)
	want := journal.Request{
		Phase: journal.Measured, ID: 7, Start: -5, End: new(time.Duration(9)), ModelLoad: new(time.Duration(2)), OutputTokens: new(0), Model: "a,b}", Tenant: "t",
	}
	if !c.readAll() {
		t.Fatalf("the cursor stopped at %s", c.rest)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestALineThatIsNoRequestIsRefused(t *testing.T) {
	for _, rest := range []string{
		``, `}}`, `null}`, `{"id":1}`, `{"id":1.5}}`, `{"id":}}`, `{"id":99999999999999999999}}`, `{"id"1}}`, `{"id`, `{"phase":1}}`, `{"phase":"a}}`, `{"cut_off":1}}`,
	} {
		if got, ok := decodeRequest([]byte(requestPrefix + rest)); ok {
			t.Errorf("%s gave %+v", rest, got)
		}
	}
}

func TestANumberThatJSONCannotHoldWritesNothing(t *testing.T) {
	for _, v := range []float64{math.NaN(), math.Inf(1)} {
		out, err := appendLine([]byte("before"), journal.Record{Reading: &journal.Reading{Watts: &v}})
		if err == nil {
			t.Errorf("%v was taken", v)
		}
		if string(out) != "before" {
			t.Errorf("%v left %s", v, out)
		}
	}
}
