package e2e

import (
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestAProxyLosesNothingToAFullDiskThatRecovers(t *testing.T) {
	t.Parallel()
	s := serve(t)
	p := startProxy(t, nil, s.url, s.metrics+"--baseline 0 --roll 1s")
	p.chat("", 10, 5)
	eventually(t, "a period", func() bool {
		found, _ := filepath.Glob(filepath.Join(p.cmd.Dir, "results", "*", "result.json"))
		return len(found) > 0
	})
	var usual unix.Rlimit
	testbench.Must(t, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &usual))
	testbench.Must(t, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: usual.Max}, nil))
	eventually(t, "the disk to fail", func() bool { return p.sums()["recording_up"] == 0 })
	for range 3 {
		p.own("requests/" + p.chat("", 10, 20).id())
	}
	testbench.Must(t, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &usual, nil))
	eventually(t, "the disk to recover", func() bool { return p.sums()["recording_up"] == 1 })
	want := p.served()
	p.stop()
	wantRecorded(t, filepath.Join(p.cmd.Dir, "results"), want)
}
