package journal

import (
	"encoding/json"
	"testing"

	"github.com/wattmark/wattmark/internal/notice/setting"
)

func TestAHeaderWithoutFactsGetsThoseOfItsCommand(t *testing.T) {
	type summary struct {
		passing     bool
		concurrency string
		images      int
	}
	for stored, want := range map[string]summary{
		`{"setup":{"command":"proxy"}}`:                      {passing: true},
		`{"setup":{"command":"profile"},"images":2}`:         {concurrency: "--concurrency", images: 2},
		`{"setup":{"command":"run"}}`:                        {concurrency: "server.traffic.concurrency"},
		`{"setup":{"command":"measure"}}`:                    {},
		`{"setup":{"command":"proxy"},"facts":{}}`:           {},
		`{"facts":{"passing_traffic":true}}`:                 {passing: true},
		`{"facts":{"names":{"concurrency":"c"}},"images":1}`: {concurrency: "c", images: 1},
	} {
		var h Header
		if err := json.Unmarshal([]byte(stored), &h); err != nil {
			t.Fatal(err)
		}
		got := summary{h.Facts.PassingTraffic, h.Facts.Names[setting.Concurrency], h.Images}
		if got != want {
			t.Errorf("%s: got %+v, want %+v", stored, got, want)
		}
	}
}

func TestAHeaderThatIsWrittenNowIsNotMigrated(t *testing.T) {
	stored, err := json.Marshal(Header{Setup: Setup{Command: "proxy"}})
	if err != nil {
		t.Fatal(err)
	}
	var h Header
	if err := json.Unmarshal(stored, &h); err != nil {
		t.Fatal(err)
	}
	if h.Facts.PassingTraffic {
		t.Errorf("%s was read by its command", stored)
	}
}
