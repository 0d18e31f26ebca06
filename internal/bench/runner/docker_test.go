package runner

import (
	"strings"
	"testing"
)

func TestDevices(t *testing.T) {
	for gpus, want := range map[string]string{
		"": "all", "all": "all", "count=-1": "all", "count=all": "all", "all,capabilities=utility": "all",
		"2": "0 1", "count=3,driver=nvidia": "0 1 2",
		"device=3": "3", `'"device=4, 2"'`: "4 2", `"device=0:1,1:0"`: "0:1 1:0", "device=MIG-1f-2e": "MIG-1f-2e",
		`driver=nvidia,"device=GPU-a,5","capabilities=compute,utility"`: "GPU-a 5",
	} {
		if got := strings.Join(Devices(gpus), " "); got != want {
			t.Errorf("%s: got %s, want %s", gpus, got, want)
		}
	}
}
