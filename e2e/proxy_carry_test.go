package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestRealRepliesCarryTheirEnergy(t *testing.T) {
	p := startProxy(t, nil, testbench.Ollama(t), serve(t).metrics+"--baseline 0 --reply-energy")
	defer p.stop()
	wantEqual(t, p.send("POST", "/api/copy", `{"source":"tiny","destination":"twin"}`).status, http.StatusOK)

	const form = `{"model":%q,"stream":%t,"max_tokens":8,"options":{"num_predict":8},"messages":[{"role":"user","content":"hello"}]}`
	for _, stream := range []bool{false, true} {
		for path, model := range map[string]string{chatPath: "tiny", "/api/chat": "twin"} { // which take turns
			reply := p.send("POST", path, fmt.Sprintf(form, model, stream))
			_, carried, _ := strings.Cut(reply.body, `{"energy_joules":`)
			if gjson.Parse(carried).Num <= 0 {
				t.Errorf("%s gave %s", path, reply.body)
			}
			wantEqual(t, p.own("requests/"+reply.id()).Get("output_tokens").Int(), 8)
		}
	}
}
