package runlog

import (
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestPackingLosesNothing(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		want := rapid.SliceOf(rapid.Make[journal.Request]()).Draw(t, "requests")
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
		log.Append(journal.Record{Request: &journal.Request{Phase: journal.Measured, ID: id}})
		if id != 7 {
			log.Append(journal.Record{Request: &journal.Request{Phase: journal.Measured, ID: id, End: new(time.Duration(id))}})
		}
	}
	log.Seal()
	for i, r := range log.Requests.All() {
		want := journal.Request{Phase: journal.Measured, ID: i, End: new(time.Duration(i))}
		if i == 7 {
			want = journal.Request{Phase: journal.Measured, ID: i, CutOff: true}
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
	warmUp := journal.Request{Phase: journal.WarmUp, End: new(time.Second)}
	ended := journal.Request{Phase: journal.Measured, ID: 1, End: new(time.Second)}
	for _, r := range []journal.Request{{Phase: journal.WarmUp}, warmUp, {Phase: journal.Measured, ID: 1}, {Phase: journal.Measured}, ended} {
		log.Append(journal.Record{Request: &r})
	}
	log.Seal()
	var got []journal.Request
	for _, list := range []Requests{log.Requests, log.Unmeasured} {
		for _, r := range list.All() {
			got = append(got, r)
		}
	}
	want := []journal.Request{{Phase: journal.Measured, CutOff: true}, ended, warmUp}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
