package e2e

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A saboteur stands before a simulator, and breaks its server or its exporter on demand.
type saboteur struct {
	server
	serving, exporting atomic.Value // how each is broken, or ""
	lastPage           atomic.Pointer[[]byte]

	mu       sync.Mutex
	finished []time.Time // when each request that it let through had come
}

// A brittleWriter drops its connection after a few events.
type brittleWriter struct {
	http.ResponseWriter
	writes int
}

func (w *brittleWriter) Write(p []byte) (int, error) {
	if w.writes++; w.writes > 3 {
		panic(http.ErrAbortHandler)
	}
	return w.ResponseWriter.Write(p)
}

func (w *brittleWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (s *saboteur) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	came, how := time.Now(), s.serving.Load()
	if r.URL.Path == "/metrics" {
		how = s.exporting.Load()
	}
	switch how {
	case "down", "restarted":
		panic(http.ErrAbortHandler)
	case "refusing":
		http.Error(w, "out of order", http.StatusServiceUnavailable)
	case "hung":
		_, _ = r.Body.Read(make([]byte, 1<<20)) // or the client's going is not noticed
		<-r.Context().Done()
	case "breaking off":
		s.Handler().ServeHTTP(&brittleWriter{ResponseWriter: w}, r)
	case "frozen":
		_, _ = w.Write(*s.lastPage.Load())
	default:
		if r.URL.Path == "/metrics" {
			page := httptest.NewRecorder()
			s.Handler().ServeHTTP(page, r)
			s.lastPage.Store(new(page.Body.Bytes()))
			_, _ = w.Write(page.Body.Bytes())
		} else if s.Handler().ServeHTTP(w, r); r.URL.Path == "/v1/chat/completions" {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.finished = append(s.finished, came)
		}
	}
}

// limitFiles lets the run's journal grow by so many more bytes, or without end if that is negative.
func limitFiles(t testing.TB, r *run, room int64) {
	var limit unix.Rlimit
	err := unix.Prlimit(r.cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &limit)
	limit.Cur = limit.Max
	if segments, _ := filepath.Glob(filepath.Join(store.JournalDir(r.dir()), "*.log")); room >= 0 {
		info, _ := os.Stat(segments[len(segments)-1])
		limit.Cur = uint64(info.Size() + room)
	}
	if err != nil || unix.Prlimit(r.cmd.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil) != nil {
		t.Error("the limit on the size of files cannot be set")
	}
}

type failure struct {
	of, how  string
	from, to time.Time
}

// A soak is a run in which the server, the exporter and the disk each fail at random.
type soak struct {
	length, longestCalm, longestFailure time.Duration

	res           *result.Result
	failures      []failure
	memory, files []float64 // each second
}

var briefSoak = soak{length: 12 * time.Second, longestCalm: 4 * time.Second, longestFailure: 4 * time.Second}

func (k *soak) run(t testing.TB) {
	const rate, shortestFailure, calmEnd = 20, 3 * time.Second, 2 * time.Second
	s := &saboteur{server: serve(t)}
	front := httptest.NewServer(s)
	defer front.Close()
	count := int(rate * k.length.Seconds())
	// The hung server never lets go of a request, so each holds its connection until the timeout.
	r := profile(t, nil, front.URL, fmt.Sprintf("--streaming --isl 64 --osl 32 --request-rate %d --request-count %d --baseline 1s --request-timeout 10s --server-metrics-urls %s/metrics", rate, count, front.URL))
	s.awaitRequests(t, rate)
	ctx, stop := context.WithTimeout(t.Context(), k.length-calmEnd)
	defer stop()
	end, _ := ctx.Deadline()

	var working sync.WaitGroup
	for i, part := range []struct {
		name string
		ways []string
		set  func(how string)
	}{
		{"server", []string{"breaking off", "down", "refusing", "hung"}, func(how string) { s.serving.Store(how) }},
		{"sensor", []string{"down", "restarted", "refusing", "hung", "frozen"}, func(how string) {
			if s.exporting.Swap(how) == "restarted" {
				s.switchOn(t, "counter-restart")
			}
		}},
		{"disk", []string{"full", "nearly full"}, func(how string) { limitFiles(t, r, map[string]int64{"": -1, "nearly full": 777}[how]) }},
	} {
		working.Go(func() {
			dice := rand.New(rand.NewPCG(1, uint64(i)))
			between := func(least, most time.Duration) time.Duration {
				return least + time.Duration(dice.Int64N(int64(most-least)))
			}
			for n := 0; ; n++ {
				calm, lasts := between(calmEnd, k.longestCalm), between(shortestFailure, k.longestFailure)
				if n > 0 && time.Until(end) < calm+lasts {
					return
				}
				time.Sleep(calm)
				f := failure{of: part.name, how: part.ways[n%len(part.ways)], from: time.Now()}
				part.set(f.how)
				time.Sleep(lasts)
				part.set("")
				f.to = time.Now()
				s.mu.Lock()
				k.failures = append(k.failures, f)
				s.mu.Unlock()
			}
		})
	}
	process, err := procfs.NewProc(r.cmd.Process.Pid)
	testbench.Must(t, err)
	for ; ctx.Err() == nil; time.Sleep(time.Second) {
		stat, _ := process.Stat()
		open, _ := process.FileDescriptorsLen()
		k.memory, k.files = append(k.memory, float64(stat.ResidentMemory())/1e6), append(k.files, float64(open))
	}
	working.Wait()
	k.res = r.wait(0).result()

	front.Close()
	finished := len(slices.DeleteFunc(s.finished, k.res.Window.Start.After))
	rows := requestRows(t, k.res.Dir)
	good := len(slices.DeleteFunc(slices.Clone(rows), func(row store.RequestRow) bool { return !row.OK }))
	t.Logf("the server finished %d requests of %d; the result has %d of %d", finished, count, k.res.Requests.OK, k.res.Requests.Sent)
	wantEqual(t, k.res.Requests.Sent, count)
	wantEqual(t, len(rows), count)
	wantEqual(t, k.res.Requests.OK, finished)
	wantEqual(t, good, finished)
	wantOther(t, finished, count)
	checkEnergy(t, k.res, k.res.Energy.TotalJ, s.Card, 1)
	for _, code := range []string{"disk_outage", "requests_failed", "requests_unmetered"} {
		wantWarning(t, k.res, code, "")
	}
}

// overlap is the seconds that a failure and a gap of its kind share.
func (k *soak) overlap(f failure, gap result.Gap) float64 {
	if gap.Of != f.of {
		return 0
	}
	from, to := f.from.Sub(*k.res.Window.Start).Seconds(), f.to.Sub(*k.res.Window.Start).Seconds()
	return max(0, min(to, gap.StartS+gap.Seconds)-max(from, gap.StartS))
}

// unreported is the seconds of a failure that lie in no gap.
func (k *soak) unreported(f failure) float64 {
	seconds := f.to.Sub(f.from).Seconds()
	for _, gap := range k.res.Gaps {
		seconds -= k.overlap(f, gap)
	}
	return seconds
}

func TestARunOutlastsFailuresOfItsServerExporterAndDisk(t *testing.T) {
	t.Parallel()
	k := briefSoak
	k.run(t)
	for _, f := range k.failures {
		if k.unreported(f) > f.to.Sub(f.from).Seconds()-1 {
			t.Errorf("%+v is not among %+v", f, k.res.Gaps)
		}
	}
}

func BenchmarkHalfAnHourOfFailures(b *testing.B) {
	for b.Loop() {
		k := testbench.Size(soak{length: 30 * time.Minute, longestCalm: 150 * time.Second, longestFailure: 25 * time.Second}, briefSoak)
		k.run(b)
		var worst float64
		counts := map[string]int{}
		for _, f := range k.failures {
			counts[f.of]++
			worst = max(worst, k.unreported(f))
		}
		testbench.Under(b, worst, 1, "s-in-no-gap")
		others := slices.DeleteFunc(slices.Clone(k.res.Gaps), func(gap result.Gap) bool {
			return slices.ContainsFunc(k.failures, func(f failure) bool { return k.overlap(f, gap) > 0 })
		})
		b.Logf("failures: %v; %d gaps; those at other times: %+v", counts, len(k.res.Gaps), others)
		for name, series := range map[string][]float64{"MB": k.memory, "open-files": k.files} {
			var medians []float64
			for part := range slices.Chunk(series, len(series)/6+1) {
				medians = append(medians, math.Round(slices.Sorted(slices.Values(part))[len(part)/2]))
			}
			b.Logf("%s in each five minutes: %v; at most %.0f", name, medians, slices.Max(series))
			testbench.Under(b, medians[len(medians)-1], 1.2*medians[1]+2, name+"-at-the-end")
		}
	}
}

func TestADiskThatStaysFullStillGivesTheFigures(t *testing.T) {
	t.Parallel()
	s := serve(t)
	r := profile(t, nil, s.url, "--streaming --isl 16 --osl 16 --request-rate 20 --request-count 80 --sensor none")
	s.awaitRequests(t, 5)
	testbench.Must(t, unix.Prlimit(r.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{}, nil))
	if res := r.wait(1).says("Waiting for the disk").says("the figures shown are not stored").result(); res.Requests.OK != 80 {
		t.Errorf("got %+v", res.Requests)
	}
	wantWarning(t, start(t, nil, "report", "--json", r.dir()).wait(0).result(), "unfinished", "lost its disk")
}
