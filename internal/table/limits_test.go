package table

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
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
		{object + `{"t":` + strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000) + "}\n", object, "over 10000 deep"},
	} {
		if err := readOn(c[0], strings.Repeat(c[1], 100)); err == nil || !strings.Contains(err.Error(), c[2]) || !strings.HasPrefix(err.Error(), "log.csv") {
			t.Errorf("%.30q and then %q: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
	empty := rowReader{source: &limiter{limits: numberLimits}, read: func() (Row, error) { return Row{}, nil }}
	if _, err := empty.next(); err == nil || !strings.Contains(err.Error(), "over 2097152 empty rows") {
		t.Errorf("empty rows: got %v", err)
	}
}

func TestAFileIsHeldToItsLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log.csv")
	testbench.Must(t, os.WriteFile(path, []byte("four"), 0o600))
	if err := os.Truncate(path, maxBytes+1); err != nil {
		t.Skipf("there are no sparse files here: %v", err)
	}
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "log.csv: it is over the limit of 64 GiB; split it") {
		t.Errorf("a table: got %v", err)
	}
}

func TestManyColumnsDoNotMultiplyShortRows(t *testing.T) {
	var keys strings.Builder
	for i := range numberLimits.columns - 1 {
		fmt.Fprintf(&keys, `"k%d":1,`, i)
	}
	for _, text := range []string{
		"{" + keys.String() + `"z":1}` + strings.Repeat("\n"+`{"z":1}`, 1000),
		strings.Repeat("c,", numberLimits.columns-1) + "z" + strings.Repeat("\n1,2", 1000),
	} {
		s, err := New("log", strings.NewReader(text))
		testbench.Must(t, err)
		if s.Whole || len(s.Head)*len(s.Header) > maxHeadCells {
			t.Errorf("%d rows of %d columns were kept", len(s.Head), len(s.Header))
		}
	}
}
