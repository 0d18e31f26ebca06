package testbench

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// The answers that a stand-in card can give.
const (
	NVMLOK          = "ok"
	NVMLUnsupported = "unsupported"
	NVMLLost        = "lost"
)

// NVML is a stand-in for NVIDIA's library.
type NVML struct {
	Cards int
	// OldDriver leaves out the symbols that early drivers lack.
	OldDriver bool
	// Answer is asked for a card's "energy" (J), "instant", "power" or "limit" (W).
	Answer func(quantity string, card int) (status string, value float64)
}

// Start builds the library, and answers its calls until the test ends. It returns
// the environment in which a program loads it.
func (n NVML) Start(t testing.TB) []string {
	t.Helper()
	if runtime.GOOS != "linux" || goOutput(t, "env", "CGO_ENABLED") != "1" {
		Missing(t, "a Linux build with cgo")
	}
	dir, err := os.MkdirTemp("", "nvml") // short, as a socket's path must be
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })

	// The binding carries a copy of the header. CI names the toolkit's own.
	include := os.Getenv("WATTMARK_TEST_NVML_INCLUDE")
	if include == "" {
		include = goOutput(t, "list", "-f", "{{.Dir}}", "github.com/NVIDIA/go-nvml/pkg/nvml")
	}
	args := []string{
		"-shared", "-fPIC", "-pthread", "-Wall", "-Werror", "-isystem", include,
		"-o", filepath.Join(dir, "libnvidia-ml.so.1"), filepath.Join(Root(), "internal", "testbench", "testdata", "nvml.c"),
	}
	if n.OldDriver {
		args = append(args, "-DOLD_DRIVER")
	}
	if out, err := exec.CommandContext(t.Context(), Program(t, "cc"), args...).CombinedOutput(); err != nil {
		t.Fatalf("building the stand-in NVML: %v\n%s", err, out)
	}

	socket := filepath.Join(dir, "socket")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", socket)
	Must(t, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { n.serve(conn) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		serving.Wait()
	})
	return []string{"LD_LIBRARY_PATH=" + dir, "WATTMARK_TEST_NVML_SOCKET=" + socket}
}

func (n NVML) serve(conn net.Conn) {
	defer conn.Close()
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		var quantity string
		var card int
		if _, err := fmt.Sscan(lines.Text(), &quantity, &card); err != nil {
			return
		}
		if quantity == "count" {
			fmt.Fprintln(conn, NVMLOK, n.Cards)
			continue
		}
		status, value := n.Answer(quantity, card)
		fmt.Fprintf(conn, "%s %.0f\n", status, value*1000)
	}
}

func goOutput(t testing.TB, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = Root()
	out, err := cmd.Output()
	Must(t, err)
	return strings.TrimSpace(string(out))
}
