package hub

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A small model whose weights are in large-file storage.
const realModel = "sentence-transformers/all-MiniLM-L6-v2"

func runPython(t *testing.T, python, offline, script string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), python, "-c", "import huggingface_hub as hub, os\n"+script)
	command.Env = append(os.Environ(), "HF_HUB_OFFLINE="+offline)
	var stderr strings.Builder
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func blobsOf(t *testing.T, c *Client) []string {
	t.Helper()
	blobs, err := filepath.Glob(filepath.Join(c.Cache, Repo{ID: realModel}.folder(), "blobs", "*"))
	testbench.Must(t, err)
	return blobs
}

// rangeNoter notes whether any request was answered with a part of a file.
type rangeNoter struct {
	next    http.RoundTripper
	resumed bool
}

func (n *rangeNoter) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := n.next.RoundTrip(r)
	if err == nil && response.StatusCode == http.StatusPartialContent {
		n.resumed = true
	}
	return response, err
}

func TestRealHubDownloadResumesAndItsClientReadsIt(t *testing.T) {
	python := testbench.RealHub(t)
	c := New(os.Getenv)
	noter := &rangeNoter{next: c.transport}
	c.transport = noter
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	c.Progress = func(file string, done, total int64) {
		if file == "model.safetensors" && done > total/3 {
			interrupt()
		}
	}
	if _, err := c.FetchModel(ctx, realModel, ""); err == nil {
		t.Fatal("the download was not interrupted")
	}
	dir, err := c.FetchModel(t.Context(), realModel, "")
	testbench.Must(t, err)
	if !noter.resumed {
		t.Error("the download began again")
	}

	got := runPython(t, python, "1", `print(hub.snapshot_download("`+realModel+`"), hub.scan_cache_dir().warnings)`)
	if got != dir+" []" {
		t.Errorf("offline, huggingface_hub found %q, want %s and no warning", got, dir)
	}
	got = runPython(t, python, "0", `
for name in "config.json", "model.safetensors":
    etag = hub.get_hf_file_metadata(hub.hf_hub_url("`+realModel+`", name)).etag
    print(os.path.basename(os.readlink(hub.hf_hub_download("`+realModel+`", name))) == etag, end=" ")`)
	if got != "True True" {
		t.Errorf("whether the blobs have huggingface_hub's names: %s", got)
	}
}

func TestRealHubClientsDownloadIsNotFetchedAgain(t *testing.T) {
	python := testbench.RealHub(t)
	want := runPython(t, python, "0", `print(hub.snapshot_download("`+realModel+`", allow_patterns=["*.json", "*.txt", "*.py", "model.safetensors"]))`)
	c := New(os.Getenv)
	before := blobsOf(t, c)
	for _, c.Offline = range []bool{true, false} {
		dir, err := c.FetchModel(t.Context(), realModel, "")
		testbench.Must(t, err)
		if dir != want {
			t.Errorf("got %s, want %s", dir, want)
		}
	}
	// With its links gone, only the blobs' names can spare a download.
	testbench.Must(t, os.RemoveAll(want))
	c.Progress = func(file string, _, _ int64) { t.Errorf("%s was fetched again", file) }
	_, err := c.FetchModel(t.Context(), realModel, "")
	testbench.Must(t, err)
	if after := blobsOf(t, c); !slices.Equal(after, before) {
		t.Errorf("the blobs were %q, and are %q", before, after)
	}
}

func TestRealHubResolvesABareName(t *testing.T) {
	testbench.RealHub(t)
	got, err := New(os.Getenv).FullID(t.Context(), "gpt2")
	testbench.Must(t, err)
	if got != "openai-community/gpt2" {
		t.Errorf("got %s", got)
	}
}
