package drive

import (
	"cmp"
	"os"
	"runtime"
	"time"

	"github.com/prometheus/procfs"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

// watchSelf starts counting what this process spends. The function that it returns ends that.
func watchSelf(usage func() (cpu, waited *time.Duration)) func() journal.Client {
	began := time.Now()
	cpu, waited := usage()
	since := func(before, now *time.Duration) *time.Duration {
		if before == nil || now == nil {
			return nil
		}
		return new(max(*now-*before, 0))
	}
	return func() journal.Client {
		cpuNow, waitedNow := usage()
		return journal.Client{Lasted: time.Since(began), Cores: runtime.GOMAXPROCS(0), CPU: since(cpu, cpuNow), Waited: since(waited, waitedNow)}
	}
}

func ownUsage() (cpu, waited *time.Duration) { return cpuTime(), waitedForCPU() }

// waitedForCPU is how long this process's threads have been ready to run while others had
// the cores, as a server on the same host does. Only Linux tells.
func waitedForCPU() *time.Duration {
	threads, _ := procfs.AllThreads(os.Getpid())
	var sum *time.Duration
	for _, thread := range threads {
		stat, err := thread.Schedstat()
		if err == nil { // one may just have ended
			sum = cmp.Or(sum, new(time.Duration))
			*sum += time.Duration(stat.WaitingNanoseconds)
		}
	}
	return sum
}
