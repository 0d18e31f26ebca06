package journal

import (
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestPackingLosesNothing(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		want := rapid.SliceOf(rapid.Make[Request]()).Draw(t, "requests")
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
		want := Request{Phase: Measured, ID: i, End: new(time.Duration(i))}
		if i == 7 {
			want = Request{Phase: Measured, ID: i, CutOff: true}
		}
		if !reflect.DeepEqual(r, want) {
			t.Fatalf("request %d is %+v", i, r)
		}
	}
	if log.Requests.Len() != count || len(log.Requests.blocks) < 2 {
		t.Errorf("got %d in %d blocks", log.Requests.Len(), len(log.Requests.blocks))
	}
}

func TestARequestThatNeverEndedIsCutOff(t *testing.T) {
	var log Log
	warmUp := Request{Phase: WarmUp, End: new(time.Second)}
	ended := Request{Phase: Measured, ID: 1, End: new(time.Second)}
	for _, r := range []Request{{Phase: WarmUp}, warmUp, {Phase: Measured, ID: 1}, {Phase: Measured}, ended} {
		log.Append(Record{Request: &r})
	}
	log.Seal()
	var got []Request
	for _, list := range []Requests{log.Requests, log.Unmeasured} {
		for _, r := range list.All() {
			got = append(got, r)
		}
	}
	want := []Request{{Phase: Measured, CutOff: true}, ended, warmUp}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
