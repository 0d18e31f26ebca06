package proxy

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func carriedIn(kind string, body io.Reader) (string, error) {
	resp := &http.Response{Header: http.Header{"Content-Type": {kind}}, Body: io.NopCloser(body)}
	carry(resp, func() []byte { return []byte("{}") })
	got, err := io.ReadAll(resp.Body)
	return string(got), err
}

func TestWhereAReplyCarriesItsEnergy(t *testing.T) {
	for _, c := range []struct{ kind, reply, want string }{
		{"text/event-stream", "data: 1\n\ndata: [DONE]\n\n", "data: 1\n\n: energy {}\n\ndata: [DONE]\n\n"},
		{"text/event-stream; charset=utf-8", "data: 1\r\n\r\ndata:[DONE]\r\n\r\n", "data: 1\r\n\r\n: energy {}\n\ndata: [DONE]\n\n"},
		{"text/event-stream", "data: \"[DONE]\"\n\ndata: [DONE]", "data: \"[DONE]\"\n\n: energy {}\n\ndata: [DONE]"},
		{"text/event-stream", "event: message_stop\ndata: {}\n\n", "event: message_stop\ndata: {}\n\n: energy {}\n\n"},
		{"application/x-ndjson", "{\"done\":false}\n{\"done\":true}\n", "{\"done\":false}\n{\"done\":true,\"energy\":{}}\n"},
		{"application/json", "{\n\"a\": 1\n}\n", "{\n\"a\": 1\n,\"energy\":{}}\n"},
		{"application/json", `[{"a":1}]`, `[{"a":1}]`},
		{"application/json", `{"a":{}`, `{"a":{}`},
		{"audio/wav", "{}", "{}"},
	} {
		got, err := carriedIn(c.kind, iotest.OneByteReader(strings.NewReader(c.reply)))
		testbench.Must(t, err)
		if got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAStreamThatBreaksOffCarriesNothing(t *testing.T) {
	const reply = "data: 1\n\ndata: 2"
	got, err := carriedIn("text/event-stream", io.MultiReader(strings.NewReader(reply), iotest.ErrReader(io.ErrUnexpectedEOF)))
	if got != reply {
		t.Errorf("got %q", got)
	}
	if err == nil {
		t.Error("it ended well")
	}
}

func FuzzCarry(f *testing.F) {
	f.Add("data: 1\n\ndata: [DONE]\n\n")
	f.Add("{\"done\":true}\n")
	f.Fuzz(func(t *testing.T, reply string) {
		for _, kind := range []string{"text/event-stream", "application/x-ndjson", "application/json"} {
			got, err := carriedIn(kind, strings.NewReader(reply))
			testbench.Must(t, err)
			if kind == "application/json" && gjson.Valid(reply) && !gjson.Valid(got) {
				t.Errorf("%q became %q", reply, got)
			}
		}
	})
}

func TestAReplyCarriesTheEnergyOfItsReceipt(t *testing.T) {
	onVirtualClock(t, func(t *testing.T, p *virtualProxy) {
		p.start()
		streamed := chatBody("sim", 100, 200)
		for _, body := range []string{streamed, strings.Replace(streamed, `"stream":true`, `"stream":false`, 1)} {
			began := time.Now()
			id, reply := p.send(http.MethodPost, chatPath, "", body, energyHeader, "true")
			carried := gjson.Get(reply, "energy")
			_, comment, isStream := strings.Cut(reply, "\n: energy ")
			if isStream {
				carried = gjson.Parse(comment)
			}
			receipt := p.own("requests/" + id)
			near(t, "the reply's energy", carried.Get("energy_joules").Num, receipt.Get("total_j").Num, 0)
			ended := began.Add(time.Duration(carried.Get("duration_seconds").Num * float64(time.Second)))
			near(t, "its truth", p.sim.Card.Energy(began, ended), carried.Get("energy_joules").Num, 0.05)
			near(t, "its tokens", receipt.Get("output_tokens").Num, 200, 0)
		}
		if _, reply := p.send(http.MethodPost, chatPath, "", streamed); strings.Contains(reply, "energy") {
			t.Error("a reply has it unasked")
		}
	})
}
