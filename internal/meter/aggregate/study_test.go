package aggregate

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func example(t *testing.T) *Study {
	return &Study{
		Format: StudyFormat, Dir: t.TempDir(), Status: Pending,
		Experiments: []Experiment{{ID: "a", Config: map[string]any{"rate": 0.5}}},
		Runs:        []StudyRun{{Experiment: "a", Cycle: 1, Status: journal.Complete, Dir: new("runs/1")}},
	}
}

func TestAStudyThatIsReadIsWrittenTheSame(t *testing.T) {
	s := example(t)
	testbench.Must(t, s.Write())
	want, err := os.ReadFile(filepath.Join(s.Dir, store.StudyFile))
	testbench.Must(t, err)
	read, err := ReadStudy(s.Dir)
	testbench.Must(t, err)
	var got bytes.Buffer
	testbench.Must(t, store.EncodeJSON(&got, read))
	if !bytes.Equal(got.Bytes(), want) {
		t.Errorf("got %s, want %s", &got, want)
	}
}

func TestAStudyThatCannotBeUsedIsRefused(t *testing.T) {
	for _, c := range []struct {
		change func(*Study)
		want   string
	}{
		{func(s *Study) { s.Format = "wattmark.study/2" }, "use a newer wattmark"},
		{func(s *Study) { s.Experiments = nil }, "keys are missing"},
		{func(s *Study) { s.Runs[0].Dir = new("../other") }, "a run lies outside it"},
		{func(s *Study) { s.Runs[0].Experiment = "../a" }, "a run lies outside it"},
	} {
		s := example(t)
		c.change(s)
		testbench.Must(t, s.Write())
		_, err := ReadStudy(s.Dir)
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestATuningOfANewerFormatIsRefused(t *testing.T) {
	s := example(t)
	tuning := &Tuning{Format: TuningFormat}
	testbench.Must(t, tuning.Write(s))
	_, err := ReadTuning(s.Dir)
	testbench.Must(t, err)

	tuning.Format = "wattmark.tune/2"
	testbench.Must(t, tuning.Write(s))
	_, err = ReadTuning(s.Dir)
	if !strings.Contains(fmt.Sprint(err), "use a newer wattmark") {
		t.Errorf("got %v", err)
	}
}
