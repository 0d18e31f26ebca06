package journal

import "testing"

func TestOnlyWhatBothRunsKnowCanDiffer(t *testing.T) {
	for _, test := range []struct {
		a, b   Setup
		differ bool
	}{
		{Setup{Weights: "files:1"}, Setup{Weights: "files:2"}, true},
		{Setup{Weights: "files:1"}, Setup{Weights: "files:1"}, false},
		{Setup{Weights: "files:1"}, Setup{}, false},
		{Setup{Weights: "files:1"}, Setup{Weights: "served:m"}, false},
		{Setup{Weights: "files:1", ModelCommit: "a"}, Setup{Weights: "files:2", ModelCommit: "a"}, false},
		{Setup{Weights: "files:1", ModelCommit: "a"}, Setup{Weights: "files:1", ModelCommit: "b"}, false},
		{Setup{Weights: "files:1", ModelCommit: "a"}, Setup{Weights: "files:2", ModelCommit: "b"}, true},
		{Setup{EngineVersion: "1"}, Setup{EngineVersion: "2"}, true},
		{Setup{EngineVersion: "1"}, Setup{}, false},
		{Setup{EngineVersion: "1", ImageDigest: "a"}, Setup{EngineVersion: "1", ImageDigest: "b"}, true},
		{Setup{Dataset: "/a/p@1"}, Setup{Dataset: "/b/p@1"}, false},
		{Setup{Dataset: "/a/p@1"}, Setup{Dataset: "/a/p@2"}, true},
	} {
		for _, pair := range [][2]Setup{{test.a, test.b}, {test.b, test.a}} {
			change := pair[0].WeightsChange(pair[1]) + pair[0].EngineChange(pair[1]) + pair[0].PromptsChange(pair[1])
			if (change != "") != test.differ {
				t.Errorf("%+v: got %q", pair, change)
			}
		}
	}
}
