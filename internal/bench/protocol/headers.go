package protocol

import (
	"net/http"

	"github.com/tidwall/gjson"
)

// countFromHeaders takes the input's tokens from where TEI and TGI give them, and
// notes a server whose own counts will not do.
func (r *reader) countFromHeaders(header http.Header) {
	for _, name := range []string{"X-Compute-Tokens", "X-Prompt-Tokens"} {
		values := header[name]
		if len(values) > 0 {
			setCount(&r.InputTokens, gjson.Parse(values[0]))
		}
	}
	r.countsOneReply = header.Get("Server") == "llama.cpp"
	// Of a batch of completions, it leaves out the other prompts too.
	_, isOpenAI := r.dialect.(openAI)
	if r.countsOneReply && isOpenAI && len(r.prompt.Texts) > 1 {
		r.prompt.undercounted = true
		r.keepText = true
	}
}
