//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// This file makes up what a cluster did, and gives Prometheus the samples that it would have scraped.

const scrapeEvery = 30 * time.Second

// A history has nodes of eight cards, and a replica on each pair. Pods are replaced, engines and
// meters restart, nodes reboot, and Prometheus is once down. The first node is scraped twice, and
// its first pair is cut into MIG slices.
type history struct {
	from, to time.Time
	random   *rand.Rand
	// podLife is the mean. Restarts are as frequent, and reboots a fifth as.
	podLife time.Duration
	nodes   []*pastNode
	pods    int
	writer  remoteWriter

	// The truth between from and to, by model, with "" for unused cards.
	joules, tokens map[string]float64
}

type pastNode struct {
	name      string
	cardsMJ   [8]float64
	slots     [4]*pastPod
	downUntil time.Time
	// meter has the counters of its wattmark, by their series.
	meter    map[*pastSeries]float64
	meterPod string
}

type pastPod struct {
	name, model             string
	serving                 time.Time
	load                    float64
	output, input, requests float64
}

func writeHistory(t testing.TB, url string, nodes int, from, to time.Time, podLife time.Duration) *history {
	h := &history{
		from: from, to: to, podLife: podLife, random: rand.New(rand.NewPCG(1, 2)),
		writer: remoteWriter{url: url, series: map[seriesName]*pastSeries{}}, joules: map[string]float64{}, tokens: map[string]float64{},
	}
	for i := range nodes {
		n := &pastNode{name: fmt.Sprint("node-", i), meter: map[*pastSeries]float64{}, meterPod: "watch-first"}
		for card := range n.cardsMJ {
			n.cardsMJ[card] = 1e12 * h.random.Float64()
		}
		h.nodes = append(h.nodes, n)
	}
	outage := from.Add(to.Sub(from) / 3)
	outageEnd := outage.Add(to.Sub(from) / 200)
	for now, scrapes := from.Add(-time.Hour+7*time.Second), 1; now.Before(to.Add(time.Hour)); now, scrapes = now.Add(scrapeEvery), scrapes+1 {
		h.writer.now = now
		h.writer.down = now.After(outage) && now.Before(outageEnd)
		for _, n := range h.nodes {
			h.advance(n, now)
		}
		if scrapes%500 == 0 {
			h.writer.flush(t)
		}
	}
	h.writer.flush(t)
	return h
}

func (h *history) happens(every time.Duration) bool {
	return h.random.Float64() < float64(scrapeEvery)/float64(every)
}

func (h *history) advance(n *pastNode, now time.Time) {
	if h.happens(5 * h.podLife) {
		n.downUntil = now.Add(4 * time.Minute)
		n.cardsMJ = [8]float64{}
		n.slots = [4]*pastPod{}
		clear(n.meter)
	}
	if now.Before(n.downUntil) {
		return
	}
	if h.happens(h.podLife) {
		clear(n.meter)
	}
	if h.happens(h.podLife) {
		clear(n.meter)
		n.meterPod = fmt.Sprint("watch-", now.Unix())
	}
	for slot := range n.slots {
		h.schedule(n, slot, now)
		watts, tokens := h.work(n.slots[slot], now)
		model := ""
		if n.slots[slot] != nil {
			model = n.slots[slot].model
		}
		if now.After(h.from) && !now.After(h.to) {
			h.joules[model] += 2 * watts * scrapeEvery.Seconds()
			h.tokens[model] += tokens
		}
		n.cardsMJ[2*slot] += 1000 * watts * scrapeEvery.Seconds()
		n.cardsMJ[2*slot+1] += 1000 * watts * scrapeEvery.Seconds()
		h.export(n, slot, now)
		h.count(n, n.slots[slot], 2*watts*scrapeEvery.Seconds(), tokens)
	}
	h.exportMeter(n)
}

func (h *history) schedule(n *pastNode, slot int, now time.Time) {
	p := n.slots[slot]
	switch {
	case p == nil && h.happens(10*time.Minute):
		h.pods++
		model := []string{"big", "small", `odd "name"\`}[h.pods%3]
		p = &pastPod{name: fmt.Sprint("engine-", h.pods), model: model, serving: now.Add(3 * time.Minute), load: 0.3 + 0.7*h.random.Float64()}
		if h.pods%10 == 0 {
			p.load = 0
		}
		n.slots[slot] = p
	case p == nil:
	case h.happens(h.podLife):
		n.slots[slot] = nil
	case h.happens(h.podLife): //nolint:gocritic // a second draw: the pod stays, and its engine restarts
		p.output, p.input, p.requests = 0, 0, 0
		p.serving = now.Add(time.Minute)
	}
}

// work gives one card's power, and the pod's output tokens.
func (h *history) work(p *pastPod, now time.Time) (watts, tokens float64) {
	switch {
	case p == nil:
		return 60, 0
	case now.Before(p.serving):
		return 110, 0
	}
	daytime := 0.6 + 0.4*math.Sin(2*math.Pi*float64(now.Unix()%86400)/86400)
	load := p.load * daytime * (0.5 + h.random.Float64()/2)
	tokens = math.Round(load * 30000)
	p.output += tokens
	p.input += 4 * tokens
	p.requests += math.Round(tokens / 300)
	return 90 + 600*load, tokens
}

// export has the labels that a ServiceMonitor leaves.
func (h *history) export(n *pastNode, slot int, now time.Time) {
	p := n.slots[slot]
	jobs, slices := []string{"gpu-operator"}, []string{""}
	if n == h.nodes[0] {
		jobs = append(jobs, "annotated-pods")
	}
	if n == h.nodes[0] && slot == 0 {
		slices = []string{"1", "2"}
	}
	pod, namespace := "", ""
	if p != nil {
		pod, namespace = p.name, "serving"
	}
	for _, job := range jobs {
		for card := 2 * slot; card < 2*slot+2; card++ {
			for i, slice := range slices {
				h.writer.of("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", "job", job, "instance", n.name, "Hostname", n.name, "UUID", n.uuid(card), "GPU_I_ID", slice,
					"pod", "nvidia-dcgm-exporter-x", "namespace", "gpu-operator", "exported_pod", pod, "exported_namespace", namespace).add(math.Round(n.cardsMJ[card]) + float64(900*i))
			}
		}
		if p == nil || now.Before(p.serving) {
			continue
		}
		engine := func(name, reason string) *pastSeries {
			return h.writer.of(name, "job", job, "instance", pod, "pod", pod, "namespace", namespace, "model_name", p.model, "finished_reason", reason)
		}
		engine("vllm:generation_tokens_total", "").add(p.output)
		engine("vllm:prompt_tokens_total", "").add(p.input)
		engine("vllm:request_success_total", "stop").add(p.requests)
		engine("vllm:request_success_total", "length").add(0)
		engine("vllm:request_success_total", "abort").add(0)
	}
}

func (n *pastNode) uuid(card int) string { return "GPU-" + n.name + "-" + "01234567"[card:card+1] }

// count books a scrape's time as watch would.
func (h *history) count(n *pastNode, p *pastPod, joules, tokens float64) {
	kind, model, replica, namespace := "unused", "none", "", ""
	if p != nil {
		kind, model, replica, namespace = "idle", p.model, p.name, "serving"
	}
	if tokens > 0 {
		kind = "work"
	}
	usage := func(name, basis string) *pastSeries {
		return h.writer.of(name, "job", "wattmark", "instance", n.name, "pod", n.meterPod, "kind", kind, "model", model, "tenant", "none",
			"replica", replica, "replica_namespace", namespace, "basis", basis)
	}
	n.meter[usage("wattmark_usage_joules_total", "measured")] += joules
	n.meter[usage("wattmark_usage_seconds_total", "")] += scrapeEvery.Seconds()
	if tokens > 0 {
		n.meter[usage("wattmark_usage_output_tokens_total", "")] += tokens
	}
}

func (h *history) exportMeter(n *pastNode) {
	n.meter[h.writer.of("wattmark_metered_seconds_total", "job", "wattmark", "instance", n.name, "pod", n.meterPod)] += scrapeEvery.Seconds()
	for s, value := range n.meter {
		s.add(value)
	}
	for card := range n.cardsMJ {
		h.writer.of("wattmark_device_info", "job", "wattmark", "instance", n.name, "pod", n.meterPod, "uuid", n.uuid(card), "host", n.name, "kind", "gpu").add(1)
	}
}

// A remoteWriter sends samples by Prometheus's remote write protocol.
type remoteWriter struct {
	url    string
	now    time.Time
	down   bool // so that samples are dropped
	series map[seriesName]*pastSeries
}

// A seriesName is a metric's name, and then the names and values of its labels.
type seriesName [19]string

type pastSeries struct {
	writer          *remoteWriter
	labels, samples []byte
}

func (w *remoteWriter) of(parts ...string) *pastSeries {
	var name seriesName
	copy(name[:], parts)
	if w.series[name] != nil {
		return w.series[name]
	}
	labels := map[string]string{"__name__": parts[0]}
	for i := 1; i < len(parts); i += 2 {
		labels[parts[i]] = parts[i+1]
	}
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
	s := &pastSeries{writer: w}
	for _, label := range slices.Sorted(maps.Keys(labels)) {
		s.labels = appendField(s.labels, 1, appendField(appendField(nil, 1, []byte(label)), 2, []byte(labels[label])))
	}
	w.series[name] = s
	return s
}

func appendField(message []byte, number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), content)
}

func (s *pastSeries) add(value float64) {
	if s.writer.down {
		return
	}
	sample := protowire.AppendFixed64(protowire.AppendTag(make([]byte, 0, 20), 1, protowire.Fixed64Type), math.Float64bits(value))
	sample = protowire.AppendVarint(protowire.AppendTag(sample, 2, protowire.VarintType), uint64(s.writer.now.UnixMilli()))
	s.samples = appendField(s.samples, 2, sample)
}

func (w *remoteWriter) flush(t testing.TB) {
	var body []byte
	for _, s := range w.series {
		if len(s.samples) > 0 {
			body = appendField(body, 1, slices.Concat(s.labels, s.samples))
			s.samples = nil
		}
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, w.url+"/api/v1/write", bytes.NewReader(s2.EncodeSnappy(nil, body)))
	testbench.Must(t, err)
	response, err := http.DefaultClient.Do(request)
	testbench.Must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusNoContent {
		text, _ := io.ReadAll(response.Body)
		t.Fatalf("Prometheus refused the samples: %s", text)
	}
}
