package changed

import (
	"testing"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

func TestOnlyWhatBothRunsKnowCanDiffer(t *testing.T) {
	for _, test := range []struct {
		a, b   journal.Setup
		differ bool
	}{
		{journal.Setup{Weights: "files:1"}, journal.Setup{Weights: "files:2"}, true},
		{journal.Setup{Weights: "files:1"}, journal.Setup{Weights: "files:1"}, false},
		{journal.Setup{Weights: "files:1"}, journal.Setup{}, false},
		{journal.Setup{Weights: "files:1"}, journal.Setup{Weights: "served:m"}, false},
		{journal.Setup{Weights: "files:1", ModelCommit: "a"}, journal.Setup{Weights: "files:2", ModelCommit: "a"}, false},
		{journal.Setup{Weights: "files:1", ModelCommit: "a"}, journal.Setup{Weights: "files:1", ModelCommit: "b"}, false},
		{journal.Setup{Weights: "files:1", ModelCommit: "a"}, journal.Setup{Weights: "files:2", ModelCommit: "b"}, true},
		{journal.Setup{EngineVersion: "1"}, journal.Setup{EngineVersion: "2"}, true},
		{journal.Setup{EngineVersion: "1"}, journal.Setup{}, false},
		{journal.Setup{EngineVersion: "1", ImageDigest: "a"}, journal.Setup{EngineVersion: "1", ImageDigest: "b"}, true},
		{journal.Setup{Dataset: "/a/p@1"}, journal.Setup{Dataset: "/b/p@1"}, false},
		{journal.Setup{Dataset: "/a/p@1"}, journal.Setup{Dataset: "/a/p@2"}, true},
		{journal.Setup{Dataset: "p@1", Answers: "a"}, journal.Setup{Dataset: "p@1", Answers: "b"}, true},
		{journal.Setup{Dataset: "p@1", Answers: "a"}, journal.Setup{Dataset: "p@1"}, false},
	} {
		for _, pair := range [][2]journal.Setup{{test.a, test.b}, {test.b, test.a}} {
			change := Weights(pair[0], pair[1]) + Engine(pair[0], pair[1]) + Prompts(pair[0], pair[1])
			if (change != "") != test.differ {
				t.Errorf("%+v: got %q", pair, change)
			}
		}
	}
}
