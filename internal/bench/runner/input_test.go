package runner_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestEachRunReadsAPipeFromItsStart(t *testing.T) {
	text := strings.Repeat("0123456789", 50_000) // more than a pipe holds
	source, producer, err := os.Pipe()
	testbench.Must(t, err)
	defer source.Close()
	defer producer.Close()        // until then the pipe is open and silent, which must hold up no run
	go producer.WriteString(text) //nolint:errcheck // the reads below show it
	in, err := runner.NewInput(source)
	testbench.Must(t, err)
	defer in.Close()
	for _, size := range []int{0, 15, len(text), 70_000, len(text)} {
		got := make([]byte, size)
		testbench.Must(t, in.Give(func(r io.Reader) error {
			_, err := io.ReadFull(r, got)
			return err
		}))
		if string(got) != text[:size] {
			t.Errorf("a run that read %d bytes got others", size)
		}
	}
	producer.Close()
	testbench.Must(t, in.Give(func(r io.Reader) error {
		got, err := io.ReadAll(r)
		if string(got) != text {
			t.Errorf("the last run got %d bytes, want %d", len(got), len(text))
		}
		return err
	}))
}
