package table

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func readOn(start, repeated string) error {
	s, err := New("log.csv", io.MultiReader(strings.NewReader(start), &endless{text: repeated}))
	if err != nil {
		return err
	}
	return s.Each(func(Row) error { return nil })
}

func TestEndlessInputIsRefused(t *testing.T) {
	const table, object = "t,w\n0,1\n1,2\n", `{"t":0,"w":1}` + "\n"
	for _, c := range [][3]string{
		{"", "\x00", "not text"},
		{"", "\n", "it is empty"},
		{table + "2,", "7", "over 1 MiB"},
		{table + `2,"`, "7\n", "over 1 MiB"},
		{object + `{"t":`, "[", "over 1 MiB"},
		{object + `{"t":` + strings.Repeat("[", MaxJSONDepth) + strings.Repeat("]", MaxJSONDepth) + "}\n", object, "over 10000 deep"},
	} {
		if err := readOn(c[0], strings.Repeat(c[1], 100)); err == nil || !strings.Contains(err.Error(), c[2]) || !strings.HasPrefix(err.Error(), "log.csv") {
			t.Errorf("%.30q and then %q: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
	empty := rowReader{source: &limiter{}, read: func() (Row, error) { return Row{}, nil }}
	if _, err := empty.next(); err == nil || !strings.Contains(err.Error(), "over 2097152 empty rows") {
		t.Errorf("empty rows: got %v", err)
	}
}

func TestAFileIsHeldToItsLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log.csv")
	testbench.Must(t, os.WriteFile(path, []byte("four"), 0o600))
	if text, err := ReadText(path, 4); err != nil || string(text) != "four" {
		t.Errorf("at the limit: got %q, %v", text, err)
	}
	if _, err := ReadText(path, 3); !errors.Is(err, ErrTooLarge) {
		t.Errorf("over it: got %v", err)
	}
	if err := os.Truncate(path, maxBytes+1); err != nil {
		t.Skipf("there are no sparse files here: %v", err)
	}
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "log.csv: it is over the limit of 64 GiB; split it") {
		t.Errorf("a table: got %v", err)
	}
}

// pipeOf names a pipe that is fed a piece for ever.
func pipeOf(t *testing.T, piece []byte) string {
	r, w, err := os.Pipe()
	testbench.Must(t, err)
	var feeder sync.WaitGroup
	feeder.Go(func() {
		defer w.Close()
		_, _ = io.Copy(w, &endless{text: string(piece)}) // until r closes
	})
	t.Cleanup(func() {
		r.Close()
		feeder.Wait()
	})
	path := fmt.Sprint("/dev/fd/", r.Fd())
	if _, err := os.Stat(path); err != nil {
		t.Skip("pipes have no names here")
	}
	return path
}

func TestAnEndlessPipeIsRefused(t *testing.T) {
	zeros := make([]byte, 1<<20)
	if _, err := ReadText(pipeOf(t, zeros), 1<<20); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	_, err := z.Write(zeros)
	testbench.Must(t, errors.Join(err, z.Close()))
	if _, err := ReadText(pipeOf(t, packed.Bytes()), maxBytes); err == nil || !strings.Contains(err.Error(), "over the limit of 200 times its size") {
		t.Errorf("gzipped: got %v", err)
	}
}

func TestManyColumnsDoNotMultiplyShortRows(t *testing.T) {
	var keys strings.Builder
	for i := range maxColumns - 1 {
		fmt.Fprintf(&keys, `"k%d":1,`, i)
	}
	for _, text := range []string{
		"{" + keys.String() + `"z":1}` + strings.Repeat("\n"+`{"z":1}`, 1000),
		strings.Repeat("c,", maxColumns-1) + "z" + strings.Repeat("\n1,2", 1000),
	} {
		s, err := New("log", strings.NewReader(text))
		testbench.Must(t, err)
		if s.Whole || len(s.Head)*len(s.Header) > maxHeadCells {
			t.Errorf("%d rows of %d columns were kept", len(s.Head), len(s.Header))
		}
	}
}
