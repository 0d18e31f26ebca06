package powerlimit

import "testing"

func TestALimitSurvivesBeingWrittenInWatts(t *testing.T) {
	for milliwatts := uint32(100_000); milliwatts <= 700_000; milliwatts += 100 {
		if got := inMilliwatts(inWatts(milliwatts)); got != milliwatts {
			t.Fatalf("%d mW became %d", milliwatts, got)
		}
	}
}
