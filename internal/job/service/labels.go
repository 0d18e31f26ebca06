package service

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/wattmark/wattmark/internal/meter/result"
)

// What a label is for a request that gave none, and for one past the cap.
const unnamed, overflow = "none", "other"

// Labels bounds the models and tenants that the metrics and the live page tell apart.
type Labels struct {
	most    int
	sayFull func()

	mu              sync.Mutex
	models, tenants map[string]bool
	pairs           map[[2]string]bool
}

func newLabels(most int, log func(string)) *Labels {
	sayFull := sync.OnceFunc(func() {
		log(fmt.Sprintf(`--max-labels %d is used up, so the metrics show further models or tenants as "other". Receipts and result folders still name them`, most))
	})
	return &Labels{most: most, sayFull: sayFull, models: map[string]bool{}, tenants: map[string]bool{}, pairs: map[[2]string]bool{}}
}

// Of admits a model and a tenant while there is room, and returns their labels. A request that the
// server turned away takes no room, or anyone could use it all up.
func (l *Labels) Of(model, tenant string, turnedAway bool) (modelLabel, tenantLabel string) {
	pair, _ := l.admit(model, tenant, turnedAway)
	return pair[0], pair[1]
}

func (l *Labels) admit(model, tenant string, turnedAway bool) (pair [2]string, full bool) {
	const pairsPerValue = 10
	l.mu.Lock()
	defer l.mu.Unlock()
	labelOf := func(seen map[string]bool, value string) string {
		switch {
		case value == "" || seen[value]:
		case turnedAway:
			return overflow
		case len(seen) >= l.most:
			full = true
			return overflow
		default:
			seen[value] = true
		}
		return cmp.Or(value, unnamed)
	}
	pair = [2]string{labelOf(l.models, model), labelOf(l.tenants, tenant)}
	if !l.pairs[pair] && len(l.pairs) >= pairsPerValue*l.most {
		pair = [2]string{overflow, overflow}
		full = true
	}
	l.pairs[pair] = true
	return pair, full
}

// apply returns the rows with labels for their models and tenants. It tells of a lack of room
// here, and not in Of, so that no request waits for the log.
func (l *Labels) apply(usage []result.Usage) []result.Usage {
	usage = slices.Clone(usage)
	for i := range usage {
		row := &usage[i]
		allFailed := row.Failed > 0 && row.Failed == row.Requests
		pair, full := l.admit(row.Model, row.Tenant, allFailed)
		row.Model = pair[0]
		row.Tenant = pair[1]
		if full {
			l.sayFull()
		}
	}
	return usage
}
