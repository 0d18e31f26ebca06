package command

import (
	"io"
	"strings"
	"testing"
)

func TestTheLastLineIsFoundHoweverItIsWritten(t *testing.T) {
	for _, text := range []string{"12", "a\n12\n", "7\r\n 12 \r\n\r\n", "50%\r12\n", strings.Repeat("x", 5000) + "\n12"} {
		var last lastLine
		for i := range text {
			io.WriteString(&last, text[i:i+1])
		}
		if got := last.String(); got != "12" {
			t.Errorf("%.20q gives %q", text, got)
		}
	}
}
