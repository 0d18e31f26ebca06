package bridge

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// Whatever lines come, the bridge ends with its input, and says only one of a result and an
// error, once for each call that was made.
func FuzzLines(f *testing.F) {
	f.Add(`{"id":1,"op":"estimate","args":{"name":"p","size":{"input_tokens":3,"output_tokens":4},"vendor":"nvidia"}}` + "\n" + `{"id":1,"op":"cancel"}`)
	f.Add(`{"id":2,"op":"record","args":{"name":"p","batches":2,"repetitions_per_batch":2}}` + "\n" + `{"id":2,"op":"done","args":{}}`)
	f.Add(`{"id":3,"op":"idle","args":{"intervals":1e300}}` + "\n" + `{"id":4,"op":"window"}` + "\n" + `{"op":"quit"}`)
	f.Add(`{"sensors":["dcgm"],"gpus":["0"],"metrics_urls":["127.0.0.1:1/metrics"],"cpu_watts":5}`)
	path, err := json.Marshal(filepath.Join(f.TempDir(), "profiles.json"))
	testbench.Must(f, err)
	f.Fuzz(func(t *testing.T, input string) {
		// Settings are only checked here. The lines below run with no sensor.
		unused := &session{}
		refusal := unused.configure(&call{request: request{Args: json.RawMessage(input)}})
		if (refusal == nil) != (unused.settings.Load() != nil) {
			t.Fatalf("configure gave %v, and the settings are %v", refusal, unused.settings.Load())
		}

		answers := converse(t, fmt.Sprintf(`{"id":0,"op":"configure","args":{"sensors":["none"],"profile_path":%s}}`, path), input)
		unanswered := callsIn(input)
		for line := range bytes.Lines(answers) {
			var answer reply
			testbench.Must(t, json.Unmarshal(line, &answer))
			if (answer.Result == nil) == (answer.Error == nil) {
				t.Fatalf("got %s", line)
			}
			unanswered[answer.ID]--
		}
		for id, left := range unanswered {
			if left != 0 {
				t.Fatalf("the call %d is short of %d answers in %s", id, left, answers)
			}
		}
	})
}

// converse returns what the bridge says to input, once it has been configured.
func converse(t *testing.T, configure, input string) []byte {
	in, say := io.Pipe()
	defer in.Close()
	said, out := io.Pipe()
	go func() {
		_ = Serve(t.Context(), in, out, "v") // it may refuse a line
		out.Close()
	}()
	answers := bufio.NewReader(said)
	_, err := answers.ReadString('\n')
	testbench.Must(t, err)
	fmt.Fprintln(say, configure)
	configured, _ := answers.ReadString('\n')
	if !strings.Contains(configured, `"result"`) {
		t.Fatalf("configure got %s", configured)
	}
	go func() {
		io.WriteString(say, input)
		say.Close()
	}()
	rest, err := io.ReadAll(answers)
	testbench.Must(t, err)
	return rest
}

// callsIn counts by id the calls that are due an answer.
func callsIn(input string) map[int64]int {
	calls := map[int64]int{}
	for line := range strings.Lines(input) {
		var r request
		if len(line) > maxLineBytes || json.Unmarshal([]byte(line), &r) != nil || r.Op == "quit" {
			break
		}
		if r.Op != "cancel" && r.Op != "done" {
			calls[r.ID]++
		}
	}
	return calls
}
