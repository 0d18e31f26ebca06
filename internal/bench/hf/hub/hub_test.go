package hub

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

const (
	commit = "0123456789abcdef0123456789abcdef01234567"
	token  = "hf_notARealTokenAtAll"
)

func contentOf(name string) string {
	if name == "model.safetensors.index.json" {
		return `{"weight_map":{"a":"model-00001-of-00001.safetensors","b":"mtp.safetensors","c":"gone.safetensors"}}`
	}
	return "the content of " + name
}

func serve(w http.ResponseWriter, r *http.Request) {
	_, name, _ := strings.Cut(r.URL.Path, commit+"/")
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(contentOf(name)))
}

// listing lists names, and leaves the files themselves to resolve.
func listing(resolve http.HandlerFunc, names ...string) http.HandlerFunc {
	l := Listing{Commit: commit}
	for _, name := range names {
		content := contentOf(name)
		f := File{Name: name, Size: int64(len(content)), BlobID: fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)))}
		if !strings.HasSuffix(name, ".json") {
			f.LFS.SHA256 = fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
		}
		l.Files = append(l.Files, f)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/api/models/o/m/revision/") {
			_ = json.NewEncoder(w).Encode(l)
		} else {
			resolve(w, r)
		}
	}
}

func clientOf(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	env := map[string]string{"HF_ENDPOINT": server.URL, "HF_HOME": t.TempDir(), "HF_TOKEN": token}
	c := New(func(name string) string { return env[name] })
	c.after = func(time.Duration) <-chan time.Time { return time.After(0) }
	return c
}

func wantError(t *testing.T, c *Client, want string) {
	t.Helper()
	if _, err := c.FetchModel(t.Context(), "o/m", ""); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token) {
		t.Errorf("got %v, want %q", err, want)
	}
	if left, _ := filepath.Glob(filepath.Join(c.Cache, "models--o--m", "*", "*")); len(left) > 0 {
		t.Errorf("%s: left %q", want, left)
	}
}

func TestAModelIsFetchedOnceAndThenNeedsNoNetwork(t *testing.T) {
	needed := []string{"config.json", "model.safetensors", "tokenizer.json"}
	var downloads atomic.Int32
	c := clientOf(t, listing(func(w http.ResponseWriter, r *http.Request) { downloads.Add(1); serve(w, r) },
		append(needed, "README.md", "pytorch_model.bin", "pytorch_model.bin.index.json", "consolidated.safetensors", "tf_model.h5", "onnx/config.json", "original/tokenizer.model")...))
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			if _, err := c.FetchModel(t.Context(), "o/m", ""); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	c.Offline = true
	for _, revision := range []string{"", commit, "with no listing"} {
		s, _ := c.Open(Repo{ID: "o/m"})
		if revision == "with no listing" { // as huggingface_hub leaves it
			testbench.Must(t, os.Remove(s.listingPath()))
			revision = commit
		}
		if dir, err := c.FetchModel(t.Context(), "o/m", revision); err != nil || dir != s.Path("") || !slices.Equal(s.Cached(), needed) || downloads.Load() != 3 {
			t.Errorf("got %s, %v: %q in %d downloads", dir, err, s.Cached(), downloads.Load())
		}
	}
}

func TestHuggingFaceHubFindsTheCacheOffline(t *testing.T) {
	python := os.Getenv("WATTMARK_TEST_PYTHON")
	if python == "" {
		testbench.Missing(t, "WATTMARK_TEST_PYTHON, a Python with huggingface_hub")
	}
	c := clientOf(t, listing(serve, "config.json", "model.safetensors"))
	dir, err := c.FetchModel(t.Context(), "o/m", "")
	testbench.Must(t, err)
	command := exec.CommandContext(t.Context(), python, "-c", `import huggingface_hub as h
scan = h.scan_cache_dir()
print(h.snapshot_download("o/m"), open(h.hf_hub_download("o/m", "model.safetensors")).read(), len(scan.repos), scan.warnings)`)
	command.Env = append(os.Environ(), "HF_HUB_OFFLINE=1", "HF_HOME="+c.Home, "HF_HUB_CACHE="+c.Cache, "HF_ENDPOINT="+c.endpoint)
	if out, err := command.CombinedOutput(); err != nil || !strings.Contains(string(out), dir+" "+contentOf("model.safetensors")+" 1 []") {
		t.Errorf("got %s, %v", out, err)
	}
}

func TestTheIndexSaysWhichWeightsAreNeeded(t *testing.T) {
	needed := []string{"config.json", "model-00001-of-00001.safetensors", "model.safetensors.index.json", "mtp.safetensors"}
	c := clientOf(t, listing(serve, append(needed, "consolidated.safetensors")...))
	_, err := c.FetchModel(t.Context(), "o/m", "")
	if s, _ := c.Open(Repo{ID: "o/m"}); err != nil || !slices.Equal(s.Cached(), needed) {
		t.Errorf("got %q, %v", s.Cached(), err)
	}
}

func TestATokenCanBeWithheld(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token was sent")
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	env := map[string]string{"HF_ENDPOINT": server.URL, "HF_HOME": t.TempDir(), "HF_TOKEN": token, "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
	wantError(t, New(func(name string) string { return env[name] }), "unset HF_HUB_DISABLE_IMPLICIT_TOKEN")
}

func TestChoosingAGGUF(t *testing.T) {
	names := []string{"m-Q4_K.gguf", "m-Q4_K_M.gguf", "m-BF16.gguf", "m.f16.gguf", "mmproj-f16.gguf", "Q8_0/m-Q8_0-00001-of-00002.gguf", "Q8_0/m-Q8_0-00002-of-00002.gguf"}
	c := clientOf(t, listing(serve, names...))
	for _, pair := range [][2]string{
		{"", "several GGUF"}, {":Q2", `no GGUF file for "Q2"`},
		{":Q4_K", names[0]}, {":q4_k_m", names[1]}, {":m-BF16.gguf", names[2]}, {":F16", names[3]}, {":Q8_0", names[5]},
	} {
		if path, err := c.FetchModel(t.Context(), "o/m"+pair[0], ""); !strings.HasSuffix(filepath.ToSlash(path), pair[1]) && (err == nil || IsGGUF(pair[1]) || !strings.Contains(err.Error(), pair[1])) {
			t.Errorf("%q: got %s, %v", pair, path, err)
		}
	}
	if s, _ := c.Open(Repo{ID: "o/m"}); len(s.Cached()) != 6 {
		t.Errorf("got %q", s.Cached())
	}
}

func TestTheTokenStaysWithTheEndpoint(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token followed a redirect")
		}
		serve(w, r)
	}))
	defer other.Close()
	c := clientOf(t, listing(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			t.Error("the endpoint got no token")
		}
		http.Redirect(w, r, other.URL+r.URL.Path, http.StatusFound)
	}, "m.gguf"))
	_, err := c.FetchModel(t.Context(), "o/m", "")
	testbench.Must(t, err)
}

func TestABrokenDownloadResumes(t *testing.T) {
	c := clientOf(t, listing(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Range") != "" {
			serve(w, r)
			return
		}
		w.Header().Set("Content-Length", "21")
		io.WriteString(w, "the con")
	}, "m.gguf"))
	var last string
	c.Progress = func(file string, done, total int64) { last = fmt.Sprint(file, " ", done, total) }
	if _, err := c.FetchModel(t.Context(), "o/m", ""); err != nil || last != "m.gguf 21 21" {
		t.Errorf("got %v after %q", err, last)
	}
}

func TestFailuresSayWhatToDoAndLeaveNothing(t *testing.T) {
	answer := func(status int, code, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Error-Code", code)
			w.WriteHeader(status)
			io.WriteString(w, body)
		}
	}
	oneFile := func(size int64, sum string, resolve http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.URL.Path, "/api/") {
				fmt.Fprintf(w, `{"sha":%q,"siblings":[{"rfilename":"m.gguf","size":%d,"lfs":{"sha256":%q}}]}`, commit, size, strings.Repeat(sum, 64))
			} else {
				resolve(w, r)
			}
		}
	}
	for want, handler := range map[string]http.HandlerFunc{
		"accept its terms":       oneFile(9, "*", answer(401, "GatedRepo", "")),
		"hf download o/m m.gguf": oneFile(51e9, "a", answer(400, "", "")),
		"is gated":               listing(answer(403, "GatedRepo", token), "m.gguf"),
		"HF_TOKEN":               answer(401, "", token),
		"no such revision":       answer(404, "RevisionNotFound", ""),
		"cannot be read":         answer(200, "", "<html>"),
		"leaves its folder":      listing(serve, "../../m.gguf"),
		"arrived damaged":        listing(answer(200, "", contentOf("x.gguf")), "m.gguf"),
		"size or checksum":       listing(answer(200, "", contentOf("confiG.json")), "config.json", "model.safetensors"),
		"1 of the 2 shards":      listing(serve, "model-00001-of-00002.safetensors"),
	} {
		wantError(t, clientOf(t, handler), want)
	}

	silent := clientOf(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	silent.answerWait = time.Millisecond
	wantError(t, silent, "--prepare")
	silent.Offline = true
	wantError(t, silent, "HF_HUB_OFFLINE")

	stalled := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	stalled.stallWait = time.Millisecond
	wantError(t, stalled, "stopped answering")
}

func TestWaitingForAnotherDownloadCanBeCancelled(t *testing.T) {
	s, _ := clientOf(t, serve).Open(Repo{ID: "o/m"})
	held, err := s.lock(t.Context(), "blob")
	testbench.Must(t, err)
	defer held.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := s.lock(ctx, "blob"); err == nil {
		t.Error("two hold the lock")
	}
}

func TestNoListedNameLeavesTheSnapshot(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"..", ".", "/", `\`, "a", "C:"})).Draw(t, "parts"), "")
		data, _ := json.Marshal(Listing{Commit: commit, Files: []File{{Name: name}}})
		if l, _ := parseListing(data); l != nil && !strings.HasPrefix(filepath.Join("top", name), "top"+string(filepath.Separator)) {
			t.Fatalf("%q passed", name)
		}
	})
}

func TestFoldersAndTokenFollowTheEnvironment(t *testing.T) {
	dir := t.TempDir()
	testbench.Must(t, os.WriteFile(filepath.Join(dir, "token"), []byte(token+"\r\n"), 0o600))
	env := map[string]string{"HF_HUB_OFFLINE": "yes"}
	for _, step := range [][3]string{
		{"HOME", dir, ".cache/huggingface/hub"}, {"XDG_CACHE_HOME", "~/x", "x/huggingface/hub"}, {"HF_HOME", "$HOME", "hub"}, {"HF_HUB_CACHE", "~/c", "c"},
	} {
		env[step[0]] = step[1]
		if c := New(func(name string) string { return env[name] }); c.Cache != filepath.Join(dir, step[2]) || !c.Offline || (c.Token() == token) != (c.Home == dir) {
			t.Errorf("%q: got %s", step, c.Cache)
		}
	}
}
