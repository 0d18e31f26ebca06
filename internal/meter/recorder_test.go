package meter

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A listSink keeps the records as they come.
type listSink []journal.Record

func (l *listSink) Begin(opening []journal.Record) error {
	*l = append(*l, opening...)
	return nil
}

func (l *listSink) Append(r journal.Record) { *l = append(*l, r) }

func TestNoSinkSeesACredential(t *testing.T) {
	const password = "hunter2hunter2"
	const leak = "https://me:" + password + "@example.com/model"
	var sink listSink
	r, err := Start(journal.Header{Setup: journal.Setup{Name: leak, Model: leak, Image: leak, Dataset: leak}}, NoSensors(leak), &sink)
	testbench.Must(t, err)
	defer r.Stop()
	request := journal.Request{Error: leak}
	r.Record(journal.Record{Request: &request})
	r.Warn(runcode.WarmupFailed, "%s", leak)
	r.Record(journal.Record{Fault: &journal.Fault{Message: leak}})
	r.Record(journal.Record{End: &journal.End{Error: leak, Log: leak}})

	stored, err := json.Marshal(sink)
	testbench.Must(t, err)
	if strings.Contains(string(stored), password) {
		t.Errorf("the sink got %s", stored)
	}
	if got := strings.Count(string(stored), "example.com"); got != 10 {
		t.Errorf("%d of 10 texts came through: %s", got, stored)
	}
	if request.Error != leak {
		t.Errorf("the caller's record became %q", request.Error)
	}
}
