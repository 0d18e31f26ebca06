package pods

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

const gpu = `"resources": {"limits": {"cpu": "2", "nvidia.com/gpu": "1"}}`

func TestWhereAPodsMetricsAreLookedFor(t *testing.T) {
	for name, c := range map[string]struct {
		annotations, spec string
		selected          bool
		want              string
	}{
		"no GPU":       {"", `"containers": [{"name": "c", "ports": [{"containerPort": 80}]}]`, false, ""},
		"but selected": {"", `"containers": [{"name": "c", "ports": [{"containerPort": 80}]}]`, true, "n/p :80/metrics"},
		"annotated": {
			`"prometheus.io/port": "9", "prometheus.io/path": "/m"`,
			`"containers": [{"name": "mesh", "ports": [{"containerPort": 7}]}, {"name": "c", ` + gpu + `, "ports": [{"containerPort": 8}, {"containerPort": 6, "protocol": "UDP"}]}]`,
			false, "n/p :9/m :8/metrics",
		},
		"no port":               {"", `"containers": [{"name": "c", "resources": {"claims": [{"name": "gpu"}]}}]`, false, "n/p :8000/metrics :30000/metrics :8080/metrics :8002/metrics"},
		"on the host's network": {"", `"hostNetwork": true, "containers": [{"name": "c", ` + gpu + `}]`, false, "n/p"},
		"two servers": {
			`"prometheus.io/port": "1"`,
			`"containers": [{"name": "a", ` + gpu + `, "ports": [{"containerPort": 1}]}, {"name": "b", ` + gpu + `, "ports": [{"containerPort": 2}]}]`,
			false, "n/p/a :1/metrics n/p/b :2/metrics",
		},
	} {
		var p pod
		text := fmt.Sprintf(`{"metadata": {"name": "p", "namespace": "n", "annotations": {%s}}, "spec": {%s}, "status": {"podIP": "::1"}}`, c.annotations, c.spec)
		testbench.Must(t, json.Unmarshal([]byte(text), &p))
		var words []string
		for _, s := range p.servers(c.selected) {
			words = append(append(words, s.Name), s.URLs...)
		}
		got := strings.ReplaceAll(strings.Join(words, " "), "http://[::1]", "")
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
