package protocol

import (
	"encoding/binary"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func framed(message []byte) string {
	return string(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message)))) + string(message)
}

// textResponse has its tensor in the typed form, and no mark of being final.
func textResponse(text string) []byte {
	tensor := appendBytes(appendString(nil, tensorName, "text_output"), tensorContents, appendString(nil, bytesContents, text))
	return appendBytes(nil, streamResponse, appendBytes(nil, inferTensors, tensor))
}

// rawKServe is a client of a server that answers each inference as it likes.
func rawKServe(t *testing.T, encrypted bool, infer http.HandlerFunc) *Client {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		if w.Header().Set("Content-Type", "application/grpc"); strings.HasSuffix(r.URL.Path, "Infer") {
			infer(w, r)
			return
		}
		input := appendString(appendString(nil, tensorName, "text_input"), tensorType, "BYTES")
		io.WriteString(w, framed(appendBytes(nil, metadataInputs, appendVarint(input, tensorShape, 1))))
	}))
	if server.EnableHTTP2 = encrypted; encrypted {
		server.StartTLS()
	} else {
		server.Config.Protocols = new(http.Protocols)
		server.Config.Protocols.SetUnencryptedHTTP2(true)
		server.Start()
	}
	t.Cleanup(server.Close)
	c := clientAt(t, server.URL, Target{Type: "kserve", Model: "m"})
	c.http.Transport.(*http.Transport).TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig
	return c
}

func TestHowAGRPCCallEnds(t *testing.T) {
	word := framed(textResponse("a"))
	notFinal := framed(appendBytes(nil, streamResponse, appendBytes(nil, inferParameters, appendString(nil, entryKey, "triton_final_response"))))
	for _, c := range []struct {
		body, status, want string
		lasting            bool
	}{
		{word, "", "ended before", false},
		{word + notFinal, "0", "ended before", false},
		{word, "13", "status 13 (it is bad); see its log", false},
		{"", "16", "WATTMARK_API_KEY", true},
		{"", "12", "usually 8001", true},
		{"", "0", "nothing that", false},
		{word + word[:frameHeader], "0", "broke off", false},
		{"\x00\x01\x00\x00\x01", "0", "16 MiB", false},
		{strings.Repeat(framed(textResponse(strings.Repeat("a", 6<<20))), 3), "0", "16 MiB of text", false},
		{framed([]byte("\xff\xff")), "0", "not Triton's", false},
	} {
		client := rawKServe(t, false, func(w http.ResponseWriter, _ *http.Request) {
			if io.WriteString(w, c.body); c.status != "" {
				w.Header().Set(http.TrailerPrefix+"Grpc-Status", c.status)
				w.Header().Set(http.TrailerPrefix+"Grpc-Message", "it%20is bad")
			}
		})
		err := exchange(t, client, Prompt{Texts: []string{"hi"}}).Err
		if wantError(t, err, c.want); Lasting(err) != c.lasting {
			t.Errorf("%v: lasting is not %v", err, c.lasting)
		}
	}
}

func TestKServeHoldsMoreStreamsThanAConnectionDoes(t *testing.T) {
	for encrypted, streams := range map[bool]int64{false: 2000, true: 1} { // a connection takes 250
		var open, good atomic.Int64
		all := make(chan struct{})
		c := rawKServe(t, encrypted, func(w http.ResponseWriter, r *http.Request) {
			if open.Add(1) == streams {
				close(all)
			}
			select {
			case <-all:
			case <-r.Context().Done():
			}
			io.WriteString(w, framed(textResponse("a")))
			w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
		})
		_, _ = c.Prepare(t.Context(), 0) // only to learn the inputs
		var group sync.WaitGroup
		for range streams {
			group.Go(func() {
				if r := exchange(t, c, Prompt{Texts: []string{"hi"}, KeepText: true}); r.Err == nil && r.Text() == "a" {
					good.Add(1)
				}
			})
		}
		if group.Wait(); good.Load() != streams || open.Load() != streams {
			t.Errorf("of %d streams, %d came and %d succeeded", streams, open.Load(), good.Load())
		}
	}
}

func TestKServeRefusesAModelThatIsNotReady(t *testing.T) {
	_, err := rawKServe(t, false, nil).Prepare(t.Context(), 0)
	wantError(t, err, "not ready")
}

func TestKServeAtAnHTTPPortGivesTheFix(t *testing.T) {
	_, err := clientAt(t, urlOf(t, testbench.Endpoints()), Target{Type: "kserve", Model: "vllm"}).Prepare(t.Context(), 0)
	wantError(t, err, "usually 8001")
}

func TestAnyRawTensorIsReadWithinItsBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw := rapid.SliceOfN(rapid.ByteRange(0, 5), 0, 12).Draw(t, "raw")
		datatype := rapid.SampledFrom([]string{"BYTES", "INT32", "UINT8", "INT", "INT128", "FP32"}).Draw(t, "datatype")
		tensor := appendString(appendString(nil, tensorName, "text_output"), tensorType, datatype)
		message := appendBytes(nil, streamResponse, appendBytes(appendBytes(nil, inferTensors, tensor), rawOutputs, raw))
		r := &reader{}
		if err := readInferResponse(message, r); err == nil && r.answered && (datatype != "BYTES" || len(r.text) > len(raw)-4) {
			t.Errorf("read %q", r.text)
		}
	})
}
