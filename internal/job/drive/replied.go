package drive

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// repliedModels gathers the models that replies name, by the model that was asked for.
type repliedModels struct {
	mu    sync.Mutex
	names map[string][]string // sorted
}

func (r *repliedModels) add(asked, name string) {
	const mostNames = 16
	if name == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.names == nil {
		r.names = map[string][]string{}
	}
	known := r.names[asked]
	at, seen := slices.BinarySearch(known, name)
	if !seen && len(known) < mostNames {
		r.names[asked] = slices.Insert(known, at, name)
	}
}

// CheckRepliedModels gives the models that the measured replies named, by the one that was
// asked for. It warns where there are several. Call it once the last reply has come.
func (d *Driver) CheckRepliedModels() map[string]string {
	replied := map[string]string{}
	for _, asked := range slices.Sorted(maps.Keys(d.replied.names)) {
		names := d.replied.names[asked]
		model := cmp.Or(asked, d.server.models[0])
		replied[model] = strings.Join(names, " and ")
		if len(names) > 1 {
			d.recorder.Warn(runcode.ModelVaried, "The replies for %s named %s, so the figures are of a mixture. Ask for one of them by its own name.", model, replied[model])
		}
	}
	return replied
}
