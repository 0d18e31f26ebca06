package engine

import (
	"io/fs"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/protocol"
)

func TestEachEngineHasWhatARunNeeds(t *testing.T) {
	seen := map[string]bool{}
	for _, e := range All() {
		if seen[e.Name] {
			t.Errorf("two engines are named %q", e.Name)
		}
		seen[e.Name] = true
		if e.Name == Endpoint {
			continue
		}
		_, unknownType := protocol.Abilities(e.EndpointType)
		_, noWorker := fs.Stat(workerFiles, "worker/wattmark_"+e.Name+".py")
		for what, has := range map[string]bool{
			"a Server":                       e.Server != nil,
			"a Request":                      e.Request != nil,
			"a ReadyPath":                    e.ReadyPath != "",
			"a known EndpointType":           unknownType == nil,
			"a worker, if it has a Module":   e.HasWorker() == (noWorker == nil),
			"an Install, if it has an Image": e.Image == "" || e.Install != "",
		} {
			if !has {
				t.Errorf("%s needs %s", e.Name, what)
			}
		}
	}
}
