//go:build unix

package engine

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestLlamaCppStartsInItsImageFromAnyFolder(t *testing.T) {
	s := specFor("llamacpp", named{"revision": "v1"}, nil)
	s.InImage, s.Image, s.Model = true, llamaCpp().Image, "/my $models/m.gguf"
	l, _, err := llamaCpp().Launch(s, false)
	testbench.Must(t, err)
	if key, set := l.Env["LLAMA_API_KEY"]; !set || key != "" {
		t.Errorf("the user's key would reach it: %v", l.Env)
	}

	app := t.TempDir()
	testbench.Must(t, os.WriteFile(filepath.Join(app, "llama-server"), []byte("#!/bin/sh\nprintf '%s|' \"$LD_LIBRARY_PATH\" \"$@\"\n"), 0o700))
	for i := range l.Args {
		l.Args[i] = strings.ReplaceAll(l.Args[i], "/app", app)
	}
	cmd := exec.CommandContext(t.Context(), l.Args[0], l.Args[1:]...)
	cmd.Env = []string{"LD_LIBRARY_PATH=/cuda"}
	want := fmt.Sprintf("%s:/cuda|--model|%s|--alias|%[2]s|--host|127.0.0.1|--port|81|--seed|42|--metrics|", app, s.Model)
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != want {
		t.Errorf("got %s, %v; want %s", out, err, want)
	}
}
