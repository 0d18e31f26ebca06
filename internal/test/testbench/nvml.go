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
	NVMLDenied      = "denied"
)

// NVML is a stand-in for NVIDIA's library.
type NVML struct {
	Cards int
	// OldDriver leaves out the symbols that early drivers lack.
	OldDriver bool
	// Answer is asked for a card's "energy" (J), "instant", "power" or "limit" (W), and
	// the rest that testdata/nvml.c names. If it is nil, the library answers by itself.
	Answer func(quantity string, card int) (status string, value float64)
	// SMI puts a stand-in nvidia-smi, which reads the same cards, on PATH.
	SMI bool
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
	library := filepath.Join(dir, "libnvidia-ml.so.1")
	flags := []string{"-pthread", "-isystem", include}
	if n.OldDriver {
		flags = append(flags, "-DOLD_DRIVER")
	}
	if n.Answer == nil && n.Cards > 0 {
		flags = append(flags, fmt.Sprint("-DOWN_CARDS=", n.Cards), "-O2")
	}
	Compile(t, "nvml.c", library, append(flags, "-shared", "-fPIC")...)
	env := []string{"LD_LIBRARY_PATH=" + dir}
	if n.SMI {
		for _, name := range []string{"stdbuf", "true"} { // a test may leave nothing else on PATH
			Must(t, os.Symlink(Program(t, name), filepath.Join(dir, name)))
		}
		Compile(t, "nvidia-smi.c", filepath.Join(dir, "nvidia-smi"), append(flags, library)...)
		env = append(env, "PATH="+dir+":"+os.Getenv("PATH"))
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
	return append(env, "WATTMARK_TEST_NVML_SOCKET="+socket)
}

// Compile builds one of the stand-ins in testdata.
func Compile(t testing.TB, source, output string, flags ...string) {
	t.Helper()
	args := append([]string{"-Wall", "-Werror", "-o", output, filepath.Join(Root(), "internal", "test", "testbench", "testdata", source)}, flags...)
	if out, err := exec.CommandContext(t.Context(), Program(t, "cc"), args...).CombinedOutput(); err != nil {
		t.Fatalf("building the stand-in %s: %v\n%s", source, err, out)
	}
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
