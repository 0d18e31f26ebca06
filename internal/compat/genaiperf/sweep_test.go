package genaiperf

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestOnlyARateMayHaveAFraction(t *testing.T) {
	for given, want := range map[[2]string]string{
		{"request_rate", "0.5, 2.0,2,.5"}: "[0.5 2] <nil>", {"concurrency", "1,2.5"}: "whole numbers",
		{"request_rate", "0"}: "above 0", {"request_rate", "-0.5"}: "above 0", {"request_rate", "NaN"}: "above 0", {"request_rate", "inf"}: "above 0", {"request_rate", "1,x"}: "above 0",
	} {
		if got := fmt.Sprint(sweepOf(given[0], "", given[1])); !strings.Contains(got, want) {
			t.Errorf("%v gave %s, want %s", given, got, want)
		}
	}
	if got, err := translate(t, "analyze: {request_rate: [0.5, 2]}"); got != `analyze sweep-list=["0.5,2"] sweep-type=["request_rate"]` {
		t.Errorf("got %s (%v)", got, err)
	}
	in := chat("sweep-type", "request_rate", "sweep-list", "0.5,2", "request-rate", 0.5)
	shown, err := json.Marshal(in.sweepParameters())
	testbench.Must(t, err)
	if string(shown) != `{"request_rate":[0.5,2]}` || in.Folder() != "gpt2-openai-chat-request_rate0.5" {
		t.Errorf("got %s in %s", shown, in.Folder())
	}
}

func TestARoundedRangeSaysWhatItRuns(t *testing.T) {
	for span, want := range map[string]string{"3:6": "runs 2, 4:", "1:6": "runs 1, 2, 4:", "2:8": "", "3:6:2": "", "": ""} {
		_, values, err := sweepOf("concurrency", span, "")
		testbench.Must(t, err)
		if got := roundedSpan(span, values); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s gave %q", span, got)
		}
	}
}
