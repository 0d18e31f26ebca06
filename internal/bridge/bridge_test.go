package bridge

import (
	"bufio"
	"io"
	"strings"
	"testing"
)

// The package never sends these lines, so its tests cannot show that they are survived.
func TestCallsOutOfTurnAreRefusedAndALineThatIsNoneEndsIt(t *testing.T) {
	in, say := io.Pipe()
	answers, out := io.Pipe()
	ended := make(chan error)
	go func() { ended <- Serve(t.Context(), in, out, "v9") }()
	lines := bufio.NewScanner(answers)
	if lines.Scan(); lines.Text() != `{"protocol":1,"version":"v9"}` {
		t.Errorf("it greets with %s", lines.Text())
	}
	for _, exchange := range [][2]string{
		{`{"id":1,"op":"total"}`, `{"id":1,"error":{"message":"configure must be the first call`},
		{`{"id":2,"op":"configure","args":{"gpus":"0"}}`, `{"id":2,"error":{"message":"gpus cannot be a string`},
		{`{"id":3,"op":"configure","args":{"sensors":["none"]}}`, `{"id":3,"result":{}}`},
		{`{"id":4,"op":"configure","args":{}}`, `{"id":4,"error":{"message":"configure must be`},
		{`{"id":3,"op":"cancel"}` + "\n" + `{"id":9,"op":"done"}` + "\n" + `{"id":5,"op":"weigh"}`, `{"id":5,"error":{"message":"there is no call`},
		{`{"id":6,"op":"window"}`, `{"id":6,"error":{"message":"energy cannot be measured`},
	} {
		io.WriteString(say, exchange[0]+"\n")
		if lines.Scan(); !strings.HasPrefix(lines.Text(), exchange[1]) {
			t.Errorf("%s gets %s", exchange[0], lines.Text())
		}
	}
	io.WriteString(say, "hello\n")
	if err := <-ended; err == nil || !strings.Contains(err.Error(), "not a call") {
		t.Errorf("it ends with %v", err)
	}
}
