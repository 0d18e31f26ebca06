package protocol

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestDeepJSONIsAFailureAndNoCrash(t *testing.T) {
	deep := strings.Repeat("[", maxEventBytes-100)
	for d, body := range map[replyReader]string{openAI{}: sse(deep), ollama{}: deep} {
		if err := (&reader{dialect: d, body: strings.NewReader(body)}).readStream(); err == nil {
			t.Errorf("%T: it is accepted", d)
		}
	}
}

func TestTokensPastTheLimitAreNotCountedInPart(t *testing.T) {
	tokens := `{"tokens":[` + strings.Repeat("1234567,", maxEventBytes/8) + "1]}"
	c := clientOf(t, Target{Type: "chat"}, func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, tokens) })
	if n, ok := c.Tokens(t.Context(), "text"); ok {
		t.Errorf("got %d", n)
	}
}
