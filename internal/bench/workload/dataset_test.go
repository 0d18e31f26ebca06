package workload

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/hf/hub"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestHubDatasetsAreFetchedOnce(t *testing.T) {
	const commit, file = "2dc92b2ee2cd9776a51ccf08c6c2ab04138370c3", "any/train.parquet"
	data := parquetOf(t, " b ", "a")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.URL.Path, "/api/datasets/"):
			fmt.Fprintf(w, `{"sha": %q, "siblings": [{"rfilename": %q}, {"rfilename": "test.csv", "size": 1999999999}]}`, commit, file)
		case strings.HasPrefix(r.URL.Path, "/datasets/") && strings.HasSuffix(r.URL.Path, "/resolve/"+commit+"/"+file):
			_, _ = w.Write(data)
		default:
			t.Errorf("asked for %s", r.URL)
		}
	}))
	defer server.Close()
	for source, repo := range map[string]string{"aienergyscore": "AIEnergyScore/text_generation", "o/d": "o/d", "o/d@refs/pr/1": "o/d", "o/d:" + file: "o/d"} {
		env := map[string]string{"HF_ENDPOINT": server.URL, "HF_HOME": t.TempDir()}
		client := hub.New(func(name string) string { return env[name] })
		if _, _, err := (Dataset{Source: "o/d:test.csv"}).Load(t.Context(), client); err == nil || !strings.Contains(err.Error(), "over the limit") {
			t.Errorf("a huge file: got %v", err)
		}
		for _, client.Offline = range []bool{false, true} {
			got, origin, err := Dataset{Source: source, Order: "grouped"}.Load(t.Context(), client)
			if err != nil || strings.Join(got, "") != "ba" || origin != repo+"@"+commit+":"+file {
				t.Errorf("%s: got %q from %s, %v", source, got, origin, err)
			}
		}
	}
}

// The shuffles are those of Python's random.Random(seed).shuffle.
func TestOrders(t *testing.T) {
	var lines strings.Builder
	for i := range 10 {
		fmt.Fprintf(&lines, `{"prompt": "%d", "Source": "%c"}`+"\n", i, "ba"[i%2])
	}
	path := fileOf(t, lines.String())
	for d, want := range map[Dataset]string{
		{path, "interleaved", 0}: "0123456789", {path, "grouped", 0}: "1357902468",
		{path, "shuffled", 42}: "7328569401", {path, "shuffled", 0}: "7815342096",
		{path, "shuffled", -7}: "8314709625", {path, "shuffled", 1<<40 + 5}: "1236705498",
	} {
		if got, origin, err := d.Load(t.Context(), nil); err != nil || strings.Join(got, "") != want || !regexp.MustCompile("^"+regexp.QuoteMeta(path)+"@[0-9a-f]{16}$").MatchString(origin) {
			t.Errorf("%v: got %q, %v", d, got, err)
		}
	}
}

func TestCheckRefusesBadNames(t *testing.T) {
	for _, source := range []string{"", "alpaca", "data/missing.csv", "./a", "a/b/c", "o/d@", "o/d:", "o/d:../x", "o/d@../x", t.TempDir()} {
		if (Dataset{Source: source}).Check() == nil {
			t.Errorf("%q passed", source)
		}
	}
	if (Dataset{Source: "aienergyscore", Order: "random"}).Check() == nil {
		t.Error("an unknown order passed")
	}
}

func TestChoosingAFile(t *testing.T) {
	for names, want := range map[string]string{
		"README.md p.jsonl":           "p.jsonl",
		"pretrained.csv a/test.csv":   "a/test.csv",
		"train-0.csv train-1.csv a.b": "several files",
		"README.md":                   "has no Parquet",
	} {
		if got, err := chooseFile(hub.Repo{ID: "o/d"}, strings.Fields(names)); got != want && (err == nil || !strings.Contains(want, " ") || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %q, %v", names, got, err)
		}
	}
}

func TestTheDefaultDatasetOfflineSuggestsSyntheticPrompts(t *testing.T) {
	env := map[string]string{"HF_HUB_OFFLINE": "1", "HF_HOME": t.TempDir()}
	client := hub.New(func(name string) string { return env[name] })
	for source, suggested := range map[string]bool{"aienergyscore": true, "org/name": false} {
		if _, _, err := (Dataset{Source: source}).Load(t.Context(), client); err == nil || strings.Contains(err.Error(), "-d synthetic") != suggested {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestAFileAndADatasetShareTheirDigest(t *testing.T) {
	path := fileOf(t, `{"text": "a", "output_length": 3}`)
	file, err := ReadFile(path, 0, Length{}, 0)
	testbench.Must(t, err)
	_, origin, err := Dataset{Source: path}.Load(t.Context(), nil)
	testbench.Must(t, err)
	if origin != path+"@"+file.Digest {
		t.Errorf("got %s and %s", origin, file.Digest)
	}
	other, err := ReadFile(fileOf(t, `{"text": "a", "output_length": 3, "image": "https://example.com/a.png"}`), 0, Length{}, 0)
	testbench.Must(t, err)
	if other.Digest == file.Digest {
		t.Error("an image does not change it")
	}
}
