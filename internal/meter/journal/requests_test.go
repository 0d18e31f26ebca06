package journal

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// anyRequest sets every field by reflection, so that one which is added and not packed shows.
func anyRequest() *rapid.Generator[Request] {
	return rapid.Custom(func(t *rapid.T) Request {
		r := rapid.Make[Request]().Draw(t, "request")
		if rapid.Bool().Draw(t, "usual") {
			r.Phase, r.Error, r.CutOff, r.Session, r.Turn, r.TokenSource, r.FinishReason = Measured, "", false, 0, 0, "usage", ""
			r.FirstTokens = 0
			r.Tenant = rapid.SampledFrom([]string{"", "team"}).Draw(t, "tenant")
			r.Model = rapid.SampledFrom([]string{"", "org/m", "a,b}"}).Draw(t, "model")
		}
		return r
	})
}

func TestPackingLosesNothing(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		want := rapid.SliceOf(anyRequest()).Draw(t, "requests")
		l := RequestsOf(want...)
		for i, got := range l.All() {
			if !reflect.DeepEqual(got, want[i]) {
				t.Fatalf("got %+v", got)
			}
		}
		if l.Len() != len(want) {
			t.Fatalf("got %d", l.Len())
		}
	})
}

func TestRequestsAreOrderedAcrossBlocks(t *testing.T) {
	const count = 20_000
	var log Log
	for id := count - 1; id >= 0; id-- {
		log.Append(Record{Request: &Request{Phase: Measured, ID: id}})
		if id != 7 {
			log.Append(Record{Request: &Request{Phase: Measured, ID: id, End: new(time.Duration(id))}})
		}
	}
	log.Seal()
	for i, r := range log.Requests.All() {
		if r.ID != i || r.CutOff != (i == 7) || i != 7 && *r.End != time.Duration(i) {
			t.Fatalf("request %d is %+v", i, r)
		}
	}
	if log.Requests.Len() != count || len(log.Requests.blocks) < 2 {
		t.Errorf("got %d in %d blocks", log.Requests.Len(), len(log.Requests.blocks))
	}
}

func TestARequestLineIsTheSameByHandAndByJSON(t *testing.T) {
	byHand := 0
	testbench.Property(t, func(t *rapid.T) {
		want := anyRequest().Draw(t, "request")
		line, err := appendLine(nil, Record{Request: &want})
		body, ok := bodyOf(line)
		var record Record
		if err != nil || !ok || json.Unmarshal(body, &record) != nil || !reflect.DeepEqual(*record.Request, want) {
			t.Fatalf("wrote %s", line)
		}
		if got, ok := decodeRequest(body); ok {
			if byHand++; !reflect.DeepEqual(got, want) {
				t.Fatalf("read %+v from %s", got, line)
			}
		}
	})
	if byHand == 0 {
		t.Error("none was read by hand")
	}
}
