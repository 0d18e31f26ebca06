package spec

import "testing"

func TestATimeLimitIsReadAsSbatchReadsIt(t *testing.T) {
	for text, want := range map[string]int{"90": 5400, "2:30": 150, "1:00:05": 3605, "1-2": 93600, "1-0:30": 88200, "1-0:0:1": 86401, "1h30m": 5400, "1:2:3:4": 0} {
		if got := limitSeconds(text); got != want {
			t.Errorf("%s is %d s, want %d", text, got, want)
		}
	}
}
