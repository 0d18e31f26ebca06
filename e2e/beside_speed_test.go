//go:build linux

package e2e

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/wattmark/wattmark/internal/stats"
)

// A loadTool is one of the load generators that are compared.
type loadTool struct {
	name string
	// flatOut is the requests that take it some 10 s at its top rate.
	flatOut int
	// start sends a load. Once the run is over, said reads the tool's own report.
	start func(b *testing.B, url string, l closedLoad) (r *run, said func() firstTokens)
}

// firstTokens is the times to first token, in ms, of the requests that succeeded.
type firstTokens struct{ count, median, p99 float64 }

func loadTools() []loadTool {
	return []loadTool{{"wattmark", 100_000, loadByWattmark}, {"AIPerf", 2000, loadByAIPerf}, {"GuideLLM", 1000, loadByGuideLLM}}
}

// wattmark alone also reads a sensor, as it always does.
func loadByWattmark(b *testing.B, url string, l closedLoad) (*run, func() firstTokens) {
	r := profile(b, nil, url, serve(b).metrics+"--streaming --baseline 0 -q "+l.flags())
	return r, func() firstTokens {
		ttft := r.result().LatencyMS.TTFT
		return firstTokens{float64(ttft.Count), ttft.P50, ttft.P99}
	}
}

func loadByAIPerf(b *testing.B, url string, l closedLoad) (*run, func() firstTokens) {
	peer := l.forAIPerf(b, url)
	return startPeer(b, peer), func() firstTokens {
		number := numbersIn(b, peer, aiperfSummary)
		return firstTokens{number("request_count.avg"), number("time_to_first_token.p50"), number("time_to_first_token.p99")}
	}
}

// GuideLLM's manual advises keeping the text of only 20 requests.
func loadByGuideLLM(b *testing.B, url string, l closedLoad) (*run, func() firstTokens) {
	peer := l.forGuideLLM(b, url, "/v1/chat/completions", "--metrics", "kind=generative,sample_size=20")
	return startPeer(b, peer), func() firstTokens {
		const ttft = "benchmarks.0.metrics.time_to_first_token_ms.successful."
		number := numbersIn(b, peer, filepath.Base(peer.Log))
		return firstTokens{number(ttft + "count"), number(ttft + "median"), number(ttft + "percentiles.p99")}
	}
}

// A showing is how a tool did with one load.
type showing struct {
	perSecond           float64 // by the server's clock
	medianLate, p99Late float64 // its time to first token less the server's own, in ms
	megabytes           float64
}

// begin starts the tool against a streamer. finish waits for it.
func (tool loadTool) begin(b *testing.B, s *streamer, l closedLoad) (finish func() showing) {
	seen := &timekeeper{server: s}
	r, said := tool.start(b, s.listenBehind(b, seen), l)
	peak := watchMemory(r.cmd.Process.Pid)
	return func() showing {
		defer peak()
		r.wait(0)
		from, to := seen.span(b, l)
		theirs := said()
		// GuideLLM's report can lack a few of the requests that the server got.
		if theirs.count != float64(l.requests) {
			b.Logf("%s timed %.0f of %d requests", tool.name, theirs.count, l.requests)
			wantEqual(b, tool.name, "GuideLLM")
			wantAtLeast(b, theirs.count, float64(l.requests-max(1, l.requests/200)))
		}
		shown := showing{perSecond: float64(l.requests) / to.Sub(from).Seconds(), megabytes: peak()}
		wantAbove(b, shown.megabytes, 0)
		if len(s.firstMS) > 0 {
			own := stats.Summarize(s.firstMS)
			shown.medianLate = theirs.median - own.P50
			shown.p99Late = theirs.p99 - own.P99
			wantAbove(b, shown.medianLate, -1) // or the two are not of one thing
		}
		return shown
	}
}

// BenchmarkSideBySideSpeed prints the manual's table. It holds no tool to a target.
func BenchmarkSideBySideSpeed(b *testing.B) {
	for b.Loop() {
		if testing.Short() {
			rehearseSideBySide(b)
			continue
		}
		rows := [][]string{{"Tool", "Top rate, requests a second", "First token's error at 256 streams, ms (p99)", "At 1,000 streams", "Peak memory at 1,000, MB"}}
		for _, tool := range loadTools() {
			fast := &streamer{tokens: 100, writes: buffered}
			shown := tool.begin(b, fast, closedLoad{streams: 64, requests: tool.flatOut, outputTokens: fast.tokens})()
			row := []string{tool.name, fmt.Sprintf("%.0f", shown.perSecond)}
			for _, streams := range []int{256, 1000} {
				paced := pacedStreamer()
				shown = tool.begin(b, paced, closedLoad{streams: streams, requests: pacedRounds * streams, outputTokens: paced.tokens})()
				row = append(row, fmt.Sprintf("%+.1f (%+.0f)", shown.medianLate, shown.p99Late))
			}
			rows = append(rows, append(row, fmt.Sprintf("%.0f", shown.megabytes)))
		}
		printTable(rows)
	}
}

// rehearseSideBySide runs all the tools at once, as most of a small run is a peer's start.
func rehearseSideBySide(b *testing.B) {
	var running []func() showing
	for _, tool := range loadTools() {
		paced := pacedStreamer()
		running = append(running, tool.begin(b, paced, closedLoad{streams: 8, requests: 8, outputTokens: paced.tokens}))
	}
	for _, finish := range running {
		finish()
	}
}

// watchMemory follows a process and its descendants, until the function that gives their peak is called.
func watchMemory(pid int) (peakMB func() float64) {
	stop := make(chan struct{})
	var watching sync.WaitGroup
	var peak uint64
	watching.Go(func() {
		// A look stops a large process's page faults for some milliseconds, so they are few.
		for tick := time.Tick(500 * time.Millisecond); ; {
			select {
			case <-stop:
				return
			case <-tick:
				peak = max(peak, treeBytes(pid))
			}
		}
	})
	return sync.OnceValue(func() float64 {
		close(stop)
		watching.Wait()
		return float64(peak) / 1e6
	})
}

// treeBytes is the sum of proportional set sizes, in which a page that processes share counts once.
func treeBytes(root int) (bytes uint64) {
	all, _ := procfs.AllProcs()
	children := map[int][]procfs.Proc{}
	var tree []procfs.Proc
	for _, process := range all {
		stat, _ := process.Stat() // one that has ended is nobody's child, and has no memory
		children[stat.PPID] = append(children[stat.PPID], process)
		if process.PID == root {
			tree = append(tree, process)
		}
	}
	for i := 0; i < len(tree); i++ {
		memory, _ := tree[i].ProcSMapsRollup()
		bytes += memory.Pss
		tree = append(tree, children[tree[i].PID]...)
	}
	return bytes
}
