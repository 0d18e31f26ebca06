package tune

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
)

// This file makes up sweeps whose truth is known. The search was developed on these families.

// A truth is what a setting would give without noise.
type truth struct {
	varies  map[string]any
	joules  float64
	latency []float64 // one for each limit
	fails   bool
}

type grid struct {
	cells  []truth
	limits []float64
}

type family struct {
	name  string
	cells func(*dice) []truth
}

func developedFamilies() []family {
	return []family{
		{"batch, power and dtype", powerCapped}, {"open loop", openLoop}, {"tilted bowl", bowl},
		{"CPU threads", threads}, {"three engines", engines}, {"five switches", switches}, {"rough", rough},
		{"clocks and limits", clocksAndLimits}, {"speculation", speculation}, {"replicas and cache", replicasAndCache},
		{"split prefill", splitPrefill}, {"terraces", terraces},
	}
}

type dice struct{ *rand.Rand }

// between is uniform in the logarithm.
func (d *dice) between(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

func (d *dice) normals(n int, scale float64) (values []float64) {
	for range n {
		values = append(values, scale*d.NormFloat64())
	}
	return values
}

type levels struct {
	key    string
	values []any
}

func product(each func(at []int, v []float64) truth, axes ...levels) (cells []truth) {
	var walk func(at []int, v []float64, varies map[string]any)
	walk = func(at []int, v []float64, varies map[string]any) {
		if len(at) == len(axes) {
			t := each(at, v)
			t.varies, cells = maps.Clone(varies), append(cells, truth{})
			cells[len(cells)-1] = t
			return
		}
		for i, value := range axes[len(at)].values {
			n, _ := value.(int)
			varies[axes[len(at)].key] = value
			walk(append(at, i), append(v, float64(n)), varies)
		}
	}
	walk(nil, nil, map[string]any{})
	return cells
}

// draw gives every setting a quirk of its own, and puts the limits where they rule out the
// cheapest setting, so that the best one lies on their edge, by a margin left to chance.
func (f family) draw(seed uint64) grid {
	d := &dice{rand.New(rand.NewPCG(seed, uint64(len(f.name))))}
	for {
		g := grid{cells: f.cells(d)}
		for i := range g.cells {
			g.cells[i].joules *= math.Exp(0.01 * d.NormFloat64())
		}
		for k := range g.cells[0].latency {
			var all []float64
			for _, c := range g.cells {
				if !c.fails {
					all = append(all, c.latency[k])
				}
			}
			slices.Sort(all)
			g.limits = append(g.limits, all[int((0.2+0.5*d.Float64())*float64(len(all)))]*d.between(0.95, 1.05))
		}
		if best := g.best(); best >= 0 && slices.ContainsFunc(g.cells, func(c truth) bool { return !c.fails && c.joules < g.cells[best].joules }) {
			return g
		}
	}
}

func (g grid) meets(cell int) bool {
	for k, limit := range g.limits {
		if g.cells[cell].latency[k] > limit {
			return false
		}
	}
	return !g.cells[cell].fails
}

// best is the cheapest setting that truly meets the limits, or -1.
func (g grid) best() int {
	best := -1
	for i, c := range g.cells {
		if g.meets(i) && (best < 0 || c.joules < g.cells[best].joules) {
			best = i
		}
	}
	return best
}

// A cap on power slows the arithmetic more than the memory, and large batches of the
// widest type run out of memory.
func powerCapped(d *dice) []truth {
	memory, compute, idle, knee := d.between(4, 12), d.between(0.04, 0.15), d.between(60, 130), d.between(30, 100)
	width, cost := []float64{1, d.between(0.5, 0.7), d.between(0.3, 0.5)}, []float64{1, d.between(0.6, 1), d.between(1.1, 2.2)}
	room := d.between(100, 600)
	return product(func(at []int, v []float64) truth {
		batch, demand := v[0], 690-300*math.Exp(-v[0]/knee)
		watts := min(v[1], demand)
		clock := math.Pow((watts-idle)/(demand-idle), 0.42)
		ms := memory*width[at[2]]/math.Sqrt(clock) + compute*cost[at[2]]*batch/clock
		return truth{joules: watts * ms / batch / 1000, latency: []float64{ms}, fails: batch*width[at[2]] > room}
	}, levels{"batch", []any{4, 8, 16, 32, 64, 128, 256, 512}}, levels{"watts", []any{700, 550, 400, 300, 200}}, levels{"dtype", []any{"bf16", "fp8", "awq"}})
}

// A queue forms, and the first token's wait explodes, as the rate nears what the server can do.
func openLoop(d *dice) []truth {
	memory, compute, scaling, tokens, chunk := d.between(6, 14), d.between(0.05, 0.12), d.between(0.5, 0.9), d.between(100, 250), d.between(1.1, 1.5)
	return product(func(at []int, v []float64) truth {
		speed := math.Pow(v[2], scaling)
		step := func(batch float64) float64 { return (memory + compute*batch) / speed }
		wanted, most := v[0]*tokens/1000, v[1]/step(v[1])
		served := min(wanted, most)
		batch := max(1, served*memory/(speed-served*compute))
		load := wanted / most
		ttft, tpot := 40/speed*(1+load*load/max(1-load, 0.02)), step(batch)*(1+0.4*min(load, 1))
		watts := v[2] * (90 + min(1, served*step(1))*(600-280*math.Exp(-batch/50/v[2])))
		if at[3] == 1 {
			ttft, tpot, watts = ttft*chunk, step(batch)*1.05, watts*(1.05-0.1*min(load, 1))
		}
		return truth{joules: watts / served / 1000, latency: []float64{ttft, tpot}}
	}, levels{"rate", []any{2, 4, 8, 16, 32, 64}}, levels{"seqs", []any{16, 32, 64, 128, 256}}, levels{"gpus", []any{1, 2, 4}}, levels{"chunked", []any{false, true}})
}

// Each backend moves the bowl, and one setting in twelve fails for no reason.
func bowl(d *dice) []truth {
	centre, shift, level, slow := d.normals(2, 0.3), d.normals(8, 0.2), d.normals(4, 0.1), d.normals(4, 0.15)
	a, b, tilt, slope := d.between(0.5, 2), d.between(0.3, 1.5), d.Float64()-0.5, d.normals(2, 0.8)
	return product(func(at []int, _ []float64) truth {
		x, y, k := float64(at[0])/4-0.5, float64(at[1])/4-0.5, at[2]
		u, w := x-centre[0]-shift[k], y-centre[1]-shift[4+k]
		return truth{joules: math.Exp(level[k] + a*u*u + b*w*w + tilt*u*w), latency: []float64{math.Exp(slow[k] + slope[0]*x + slope[1]*y + 0.5*x*y)}, fails: d.IntN(12) == 0}
	}, levels{"x", []any{1, 2, 3, 4, 5}}, levels{"y", []any{10, 20, 30, 40, 50}}, levels{"backend", []any{"a", "b", "c", "d"}})
}

// More threads than cores is a cliff, and memory bounds the gain before that.
func threads(d *dice) []truth {
	cores, bandwidth, base, each := d.between(6, 24), d.between(3, 10), d.between(20, 60), d.between(3, 8)
	size, unpack := []float64{1, 0.53, 0.35, 0.28}, []float64{1, d.between(0.8, 1.2), d.between(1, 1.8), d.between(0.9, 1.5)}
	return product(func(at []int, v []float64) truth {
		busy := min(v[0], cores)
		ms := 200*size[at[2]]/min(busy, bandwidth) + 30*unpack[at[2]]*v[1]/math.Pow(busy, 0.9)
		if v[0] > cores {
			ms *= 1.5 * v[0] / cores
		}
		return truth{joules: (base + each*busy) * ms / v[1] / 1000, latency: []float64{ms}, fails: v[1]*size[at[2]] > 20}
	}, levels{"threads", []any{1, 2, 4, 8, 16, 32}}, levels{"slots", []any{1, 2, 4, 8, 16, 32}}, levels{"quant", []any{"f16", "q8", "q5", "q4"}})
}

// Each engine has a knob that the others lack, whose best value moves with the load.
func engines(d *dice) (cells []truth) {
	for _, name := range []string{"vllm", "sglang", "tensorrt"} {
		memory, compute, sweet, sharp, room := d.between(6, 10), d.between(0.06, 0.14), 3*d.Float64(), d.between(0.02, 0.08), d.between(300, 3000)
		cells = append(cells, product(func(at []int, v []float64) truth {
			off := float64(at[2]) - sweet - 0.2*float64(at[1])
			ms := (memory + compute*v[1]) * (1 + sharp*off*off)
			return truth{joules: (690 - 250*math.Exp(-v[1]/57)) * ms / v[1] / 1000, latency: []float64{ms * (1 + 0.08*float64(at[2]))}, fails: v[1]*float64(1+at[2]) > room}
		}, levels{"engine", []any{name}}, levels{"concurrency", []any{4, 8, 16, 32, 64, 128, 256}}, levels{name + ".knob", []any{256, 512, 1024, 2048, 4096}})...)
	}
	return cells
}

// Switches help or harm, alone and in pairs, and two of them do not go together.
func switches(d *dice) []truth {
	axes := []levels{{"batch", []any{1, 2, 4, 8, 16, 32, 64, 128}}}
	for i := range 5 {
		axes = append(axes, levels{fmt.Sprint("switch", i), []any{false, true}})
	}
	time, power, pairs, withBatch, compute := d.normals(6, 0.12), d.normals(6, 0.06), d.normals(36, 0.04), d.normals(6, 0.1), d.between(0.02, 0.1)
	return product(func(at []int, v []float64) truth {
		ms, watts := 1+compute*v[0], 300+2*v[0]
		for i := 1; i <= 5; i++ {
			on := float64(at[i])
			ms, watts = ms*math.Exp(on*(time[i]+withBatch[i]*(float64(at[0])/7-0.5))), watts*math.Exp(on*power[i])
			for j := 1; j < i; j++ {
				ms *= math.Exp(on * float64(at[j]) * pairs[6*i+j])
			}
		}
		return truth{joules: watts * ms / v[0], latency: []float64{ms}, fails: at[1] == 1 && at[4] == 1}
	}, axes...)
}

// Waves with several troughs, and on top of them 3 % that no neighbour tells of.
func rough(d *dice) []truth {
	fx, fy, phase, steps := d.normals(6, 4), d.normals(6, 4), d.normals(6, 10), []any{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}
	return product(func(at []int, _ []float64) truth {
		x, y := float64(at[0])/11, float64(at[1])/11
		wave := func(i int) float64 { return math.Cos(fx[i]*x + fy[i]*y + phase[i]) }
		return truth{
			joules:  math.Exp(-0.4*x + 0.08*(wave(0)+wave(1)+wave(2)+wave(3)) + 0.03*d.NormFloat64()),
			latency: []float64{math.Exp(x + 0.3*y + 0.1*(wave(4)+wave(5)) + 0.03*d.NormFloat64())},
		}
	}, levels{"x", steps}, levels{"y", steps})
}
