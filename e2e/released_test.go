//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// This file opens what released versions stored. testdata/released/README.md says what is there.

// A shelf is a copy of one version's files.
type shelf struct {
	*testing.T
	dir string
}

func eachRelease(t *testing.T, try func(shelf)) {
	t.Parallel()
	found, _ := filepath.Glob(filepath.Join(testbench.Root(), "testdata", "released", "formats-*"))
	if len(found) == 0 {
		t.Fatal("there are no released files")
	}
	for _, dir := range found {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			s := shelf{t, t.TempDir()}
			testbench.Must(t, os.CopyFS(s.dir, os.DirFS(dir)))
			try(s)
		})
	}
}

// run takes a word that begins with ./ as a path on the shelf.
func (s shelf) run(line string) *run {
	args := strings.Fields(line)
	for i, arg := range args {
		if strings.HasPrefix(arg, "./") {
			args[i] = filepath.Join(s.dir, arg)
		}
	}
	return start(s, nil, args...)
}

func (s shelf) read(name string) string {
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	testbench.Must(s, err)
	return string(data)
}

// prints wants all that is in a file of JSON documents to be in the command's output, which may have further keys.
func (s shelf) prints(line, file string) {
	decode := func(text string) (all []any) {
		for d := json.NewDecoder(strings.NewReader(text)); d.More(); {
			all = append(all, nil)
			testbench.Must(s, d.Decode(&all[len(all)-1]))
		}
		return all
	}
	want := decode(s.read(file))
	if lost := firstLoss("", want, decode(s.run(line).wait(0).stdout.String())); lost != "" || len(want) == 0 {
		s.Errorf("%s differs from %s at %s", line, file, lost)
	}
}

func firstLoss(path string, want, got any) string {
	switch want := want.(type) {
	case map[string]any:
		got, _ := got.(map[string]any)
		for key, value := range want {
			if inner, has := got[key]; !has {
				return path + "." + key
			} else if lost := firstLoss(path+"."+key, value, inner); lost != "" && key != "dir" {
				return lost
			}
		}
	case []any:
		got, _ := got.([]any)
		if len(got) != len(want) {
			return fmt.Sprintf("%s: %d entries for %d", path, len(got), len(want))
		}
		for i := range want {
			if lost := firstLoss(fmt.Sprint(path, "[", i, "]"), want[i], got[i]); lost != "" {
				return lost
			}
		}
	default:
		if want != got {
			return fmt.Sprintf("%s: %v for %v", path, got, want)
		}
	}
	return ""
}

func TestAReleasedResultOpensWhole(t *testing.T) {
	eachRelease(t, func(s shelf) {
		before := files(s, filepath.Join(s.dir, "run"))
		s.prints("report --json ./run", "run/result.json")
		for _, table := range []string{"requests", "power", "telemetry"} {
			s.prints("export ./run "+table+" --format jsonl", "expected/"+table+".jsonl")
		}
		s.run("report --html ./all.html ./run ./study ./tune").wait(0)
		s.run("compare ./run ./run --fail-above j_per_output_token=5%").wait(0)
		s.prints("report --json ./tune", "tune/study.json")
		if !maps.Equal(before, files(s, filepath.Join(s.dir, "run"))) {
			s.Error("reading changed it")
		}
	})
}

// A later method may correct the figures, but not by more than their interval.
func TestAReleasedJournalIsRecovered(t *testing.T) {
	eachRelease(t, func(s shelf) {
		var want result.Result
		testbench.Must(s, json.Unmarshal([]byte(s.read("expected/killed.json")), &want))
		got := s.run("report --json ./killed").wait(0).result()
		g, w := got.Requests, want.Requests
		wantEqual(s, got.Status, journal.Interrupted)
		wantEqual(s, g.OK, w.OK)
		wantEqual(s, g.CutOff, w.CutOff)
		wantEqual(s, *g.OutputTokens, *w.OutputTokens)
		wantEqual(s, warning(got, "journal_damaged"), "")
		total, released := got.Energy.TotalJ.Estimate, want.Energy.TotalJ.Estimate
		wantKnown(s, total)
		wantAtLeast(s, total.Value, released.Low)
		wantAtMost(s, total.Value, released.High)
	})
}

func TestAReleasedStudyResumes(t *testing.T) {
	eachRelease(t, func(s shelf) {
		s.prints("export ./study runs --format jsonl", "expected/runs.jsonl")
		before := files(s, filepath.Join(s.dir, "study", "runs"))
		if study := s.run("run ./study.yaml --resume-dir ./study --json").wait(0).study(); study.Status != journal.Complete {
			s.Errorf("got %+v", study)
		}
		after := files(s, filepath.Join(s.dir, "study", "runs"))
		for name, content := range before {
			if after[name] != content {
				s.Errorf("%s has changed", name)
			}
		}
		maps.DeleteFunc(after, func(name, _ string) bool {
			return !strings.HasSuffix(name, "try-1/result.json") && !strings.Contains(name, "try-2/")
		})
		if len(after) != 4 {
			s.Errorf("want four runs, each made once; got %d", len(after))
		}
	})
}

func TestAReleasedStudyOfTheCacheIsNotAddedTo(t *testing.T) {
	eachRelease(t, func(s shelf) {
		first, _ := filepath.Glob(filepath.Join(s.dir, "study", "runs", "0001-*", "*", "result.json"))
		stored, err := os.ReadFile(first[0])
		testbench.Must(s, err)
		cached := strings.Replace(string(stored), `"cached_tokens": 0`, `"cached_tokens": 48`, 1)
		testbench.Must(s, os.WriteFile(first[0], []byte(cached), 0o600))
		s.run("run ./study.yaml --resume-dir ./study").wait(2).says("a cache answered much of run 1's prompts")
	})
}

func TestAReleasedProfileFileEstimates(t *testing.T) {
	eachRelease(t, func(s shelf) {
		var want, got struct {
			EnergyJ figures.Figure `json:"energy_j"`
			Rows    int
		}
		const flags = " --json --profiles ./wattmark-profiles.toml"
		s.run("profiles remove resize" + flags).wait(0) // which writes it again
		testbench.Must(s, json.Unmarshal([]byte(s.read("expected/estimate.json")), &want))
		testbench.Must(s, json.Unmarshal(s.run("estimate chat --input-tokens 100 --output-tokens 20 --any-setup"+flags).wait(0).stdout.Bytes(), &got))
		wantEqual(s, got.Rows, want.Rows)
		wantOther(s, got.Rows, 0)
		wantNear(s, got.EnergyJ.Estimate.Value/want.EnergyJ.Estimate.Value, 1, 0.05)
	})
}

func TestANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	eachRelease(t, func(s shelf) {
		for _, c := range []struct{ file, format, line string }{
			{"run/requests.parquet", "table", "export ./run requests"},
			{"run/result.json", "result", "report ./run"},
			{"killed/journal/000001.log", "journal", "report ./killed"},
			{"study/study.json", "study", "run ./study.yaml --resume-dir ./study"},
			{"tune/tune.json", "tune", "tune ./tune.yaml --resume-dir ./tune"},
			{"tune/tune.json", "tune", "report ./tune"},
			{"tune/tune.json", "tune", "report --json ./tune"},
			{"wattmark-profiles.toml", "profiles", "profiles remove chat --profiles ./wattmark-profiles.toml"},
		} {
			text, name := s.read(c.file), "wattmark."+c.format+"/"
			at := strings.Index(text, name) + len(name)
			newer := text[:at] + "9" + text[at+1:]
			testbench.Must(s, os.WriteFile(filepath.Join(s.dir, c.file), []byte(newer), 0o600))
			s.run(c.line).wait(2).says(name + "9").says("newer wattmark")
			if s.read(c.file) != newer {
				s.Errorf("%s has changed", c.file)
			}
		}
	})
}
