package runner

import "testing"

func TestAPortIsReservedOnce(t *testing.T) {
	// So many that some would be drawn twice.
	seen := map[int]bool{}
	for range 500 {
		port, release, err := ReservePort(t.Context())
		if err != nil || seen[port] {
			t.Fatalf("got port %d, %v", port, err)
		}
		seen[port] = true
		t.Cleanup(release)
	}
}
