package pack

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func anonymous(known Names, key, text string) string {
	f := newFinder(known)
	f.edit(key, text)
	return f.renamer().edit(key, text)
}

func TestNamesAreReplacedAndAllElseIsKept(t *testing.T) {
	known := Names{Hosts: []string{"node7", "vllm"}, Users: []string{"root"}}
	for _, c := range []struct{ key, text, want string }{
		{"model", "/home/ann/models/q4.gguf", "/folder-1/q4.gguf"},
		{"model", "/home/ann/My Models (new)/q4.gguf", "/folder-1/q4.gguf"},
		{"model", `C:\Users\Ann Lee\q4.gguf`, "/folder-1/q4.gguf"},
		{"model", "~/lab/q4.gguf", "/folder-1/q4.gguf"},
		{"input_file", "payload:/data/lab/t.jsonl", "payload:/folder-1/t.jsonl"},
		{"dataset", "../lab/p.txt@12ab", "/folder-1/p.txt@12ab"},
		{"name", "a model=/a/m.gguf b=/b/m.gguf", "a model=/folder-1/m.gguf b=/folder-2/m.gguf"},
		{"engine_log", `File "/home/ann/x.py", by ann on NODE7.lab.example`, `File "/folder-1/x.py", by user-1 on host-1.invalid`},
		{"error", "dial tcp 10.0.0.5:8000: refused", "dial tcp host-1.invalid:8000: refused"},
		{"url", "https://api.lab.example:8443/v1/chat", "https://host-1.invalid:8443/v1/chat"},
		{"url", "[fd00::1]:8000", "host-1.invalid:8000"},
		{"id", "node7/package-0", "host-1.invalid/package-0"},
		{"host", "vllm", "host-2.invalid"},

		{"engine", "vllm", "vllm"},
		{"url", "--url", "--url"},
		{"url", "endpoint.url", "endpoint.url"},
		{"replica", "0", "0"},
		{"url", "http://127.0.0.1:8000/metrics", "http://127.0.0.1:8000/metrics"},
		{"path", "/custom/chat", "/custom/chat"},
		{"model", "org/name", "org/name"},
		{"format", "wattmark.result/1", "wattmark.result/1"},
		{"dir", "runs/0001-vllm-12ab-1/try-1", "runs/0001-vllm-12ab-1/try-1"},
		{"message", "It needs root, at 3 J/token, for /v1/chat/completions.", "It needs root, at 3 J/token, for /v1/chat/completions."},
	} {
		if got := anonymous(known, c.key, c.text); got != c.want {
			t.Errorf("%s: %q became %q, want %q", c.key, c.text, got, c.want)
		}
	}
}

// unpacked packs a folder anonymously, and unzips it.
func unpacked(t *testing.T, dir string) (string, *Summary) {
	file := filepath.Join(t.TempDir(), "p.zip")
	summary, err := Write(file, dir, Options{Anonymous: true})
	testbench.Must(t, err)
	archive, err := zip.OpenReader(file)
	testbench.Must(t, err)
	defer archive.Close()
	into := t.TempDir()
	testbench.Must(t, os.CopyFS(into, archive))
	return filepath.Join(into, summary.Folder), summary
}

// everything is all that a run's folder holds, as text.
func everything(t *testing.T, dir string) (*result.Run, string) {
	run, err := folder.OpenRun(dir)
	testbench.Must(t, err)
	all := []any{run.Result, run.Log.Run}
	for _, request := range run.Log.Requests.All() {
		all = append(all, request)
	}
	testbench.Must(t, run.Log.States.Each(func(s journal.State) error {
		all = append(all, s)
		return nil
	}))
	text, err := json.Marshal(all)
	testbench.Must(t, err)
	return run, string(text)
}

func TestAnAnonymousRunHasItsFiguresAndNoName(t *testing.T) {
	released := filepath.Join(testbench.Root(), "testdata", "released", "formats-1")
	for _, name := range []string{"run", "killed"} {
		dir := t.TempDir()
		testbench.Must(t, os.CopyFS(dir, os.DirFS(filepath.Join(released, name))))
		packed, _ := unpacked(t, dir)
		was, before := everything(t, dir)
		now, after := everything(t, packed)
		if !strings.Contains(before, "example") || strings.Contains(after, "example") {
			t.Errorf("%s: got %.2000s", name, after)
		}
		if !reflect.DeepEqual(now.Result.Energy.TotalJ, was.Result.Energy.TotalJ) || fmt.Sprint(now.Charges) != fmt.Sprint(was.Charges) || now.Log.Damaged != was.Log.Damaged {
			t.Errorf("%s: got %+v, want %+v", name, now.Result.Energy.TotalJ.Estimate, was.Result.Energy.TotalJ.Estimate)
		}
	}
}

func TestNamesLeaveTablesAndLogs(t *testing.T) {
	run, err := folder.Start(journal.Header{}, nil, folder.Options{Parent: t.TempDir(), Config: sensor.Device{Host: "canary-node"}})
	testbench.Must(t, err)
	run.Record(journal.Record{Request: &journal.Request{Phase: journal.Measured, End: new(run.Now()), Error: "canary-node lacks /home/canary/m.gguf"}})
	res, err := run.Finish(journal.End{Status: journal.Failed, Log: "started by canary"})
	testbench.Must(t, err)
	for name, text := range map[string]string{"job.log": "canary@canary-node", store.ReportFile: "canary", store.RepliesFile: "canary", "core.bin": "canary"} {
		testbench.Must(t, os.WriteFile(filepath.Join(res.Dir, name), []byte(text), 0o600))
	}
	testbench.Must(t, os.Symlink(filepath.Join(res.Dir, "job.log"), filepath.Join(res.Dir, "link.log")))
	packed, summary := unpacked(t, res.Dir)
	_, text := everything(t, packed)
	log, err := os.ReadFile(filepath.Join(packed, "job.log"))
	testbench.Must(t, err)
	if strings.Contains(text+string(log), "canary") || strings.Count(text, "/m.gguf") < 2 || len(summary.LeftOut) != 4 {
		t.Errorf("got %s and %s, without %v", text, log, summary.LeftOut)
	}
}

// FuzzJSON wants what was JSON to stay so, whatever is replaced in it.
func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"host": "a", "/home/b/c": ["C:\\x y\\z", "http://a/\u00e9\""]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		found := newFinder(Names{})
		editJSON(text, found.edit)
		edited := editJSON(text, found.renamer().edit)
		if json.Valid(text) && !json.Valid(edited) {
			t.Errorf("%s became %s", text, edited)
		}
	})
}
