package model

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func ggufHeader(version uint32, tensors, keys uint64) []byte {
	le := binary.LittleEndian
	return le.AppendUint64(le.AppendUint64(le.AppendUint32([]byte("GGUF"), version), tensors), keys)
}

func TestFilesAreHeldToTheirLimits(t *testing.T) {
	// One key, whose value is arrays within arrays.
	nested := string(ggufHeader(3, 0, 1)) + strings.Repeat("\x00", 8) + "\x09\x00\x00\x00" + strings.Repeat("\x09\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00", 9) + strings.Repeat("\x00", 12)
	for _, c := range []struct {
		name, content string
		size          int64
		want          string
	}{
		{"config.json", strings.Split(llama8B, `"num_key_value`)[0], 0, "not a whole JSON object"},
		{"config.json", `{"a":` + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000) + "}", 0, "10000 deep"},
		{"config.json", llama8B, maxConfigBytes + 1, "at most 16 MiB"},
		{"model.safetensors", string(binary.LittleEndian.AppendUint64(nil, maxHeaderBytes+1)) + "{}", 2 * maxHeaderBytes, "at most 100 MB"},
		{"model.gguf", string(ggufHeader(3, 0, 1<<60)), 1 << 30, "over the limit of 1000000 keys or tensors"},
		{"model.gguf", string(ggufHeader(4, 0, 0)), 0, "is GGUF version 4"},
		{"model.gguf", nested, 0, "is not a GGUF file"},
	} {
		dir := folder(t, map[string]string{c.name: c.content})
		testbench.Must(t, os.Truncate(filepath.Join(dir, c.name), max(c.size, int64(len(c.content)))))
		if _, err := folderSize(dir); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), c.name) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestAConfigAsWindowsAndPythonSaveIt(t *testing.T) {
	text := "\uFEFF" + strings.Replace(llama8B, "{", "{\r\n\"limit\": [-Infinity, NaN],", 1)
	if got, err := folderSize(folder(t, map[string]string{"config.json": text})); err != nil || got != llama8BSize() {
		t.Errorf("got %+v, %v", got, err)
	}
}
