package testbench

import (
	"bufio"
	"context"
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
	// Different cards are asked concurrently.
	Answer func(quantity string, card int) (status string, value float64)
	// SMI puts a stand-in nvidia-smi, which reads the same cards, on PATH.
	SMI bool
}

// Start builds the library, and answers its calls until the test ends. It returns
// the environment in which a program loads it.
func (n NVML) Start(t testing.TB) []string {
	t.Helper()
	if runtime.GOOS != "linux" || cgoEnabled() != "1" {
		Missing(t, "a Linux build with cgo")
	}
	dir := shortDir(t)
	flags := []string{"-pthread", "-isystem", nvmlInclude()}
	if n.OldDriver {
		flags = append(flags, "-DOLD_DRIVER")
	}
	if n.Answer == nil && n.Cards > 0 {
		flags = append(flags, fmt.Sprint("-DOWN_CARDS=", n.Cards), "-O2")
	}
	const library = "libnvidia-ml.so.1"
	Compile(t, "nvml.c", filepath.Join(dir, library), append(flags, "-shared", "-fPIC", "-Wl,-soname,"+library)...)
	env := []string{"LD_LIBRARY_PATH=" + dir}
	if n.SMI {
		for _, name := range []string{"stdbuf", "true"} { // a test may leave nothing else on PATH
			Must(t, os.Symlink(Program(t, name), filepath.Join(dir, name)))
		}
		Compile(t, "nvidia-smi.c", filepath.Join(dir, "nvidia-smi"), append(flags, library, "-Wl,-rpath,$ORIGIN")...)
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

var cgoEnabled = sync.OnceValue(func() string { return goSays("env", "CGO_ENABLED") })

// nvmlInclude is the folder of NVIDIA's header. The binding carries a copy, and CI names the toolkit's own.
var nvmlInclude = sync.OnceValue(func() string {
	named := os.Getenv("WATTMARK_TEST_NVML_INCLUDE")
	if named != "" {
		return named
	}
	return goSays("list", "-f", "{{.Dir}}", "github.com/NVIDIA/go-nvml/pkg/nvml")
})

// goSays panics if the go command fails, since that is what runs the tests.
func goSays(args ...string) string {
	cmd := exec.CommandContext(context.Background(), "go", args...)
	cmd.Dir = Root()
	out, err := cmd.Output()
	if err != nil {
		panic(fmt.Sprintf("go %s: %v", args[0], err))
	}
	return strings.TrimSpace(string(out))
}
