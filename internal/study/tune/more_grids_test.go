package tune

import "math"

// The search was developed on these families too.

// The lower of a locked clock and the one that a limit allows sets the speed, so many settings are twins.
func clocksAndLimits(d *dice) []truth {
	knee := d.between(0.45, 0.75)
	idle := d.between(50, 120)
	memory := d.between(5, 15)
	compute := d.between(0.03, 0.12)
	return product(func(_ []int, v []float64) truth {
		batch := v[2]
		dynamic := 560 - 250*math.Exp(-batch/40)
		speed := min(v[0]/1980, math.Pow((v[1]-idle)/dynamic, 1/2.2))
		ms := memory*max(1, knee/speed) + compute*batch/speed
		watts := idle + dynamic*math.Pow(speed, 2.2)
		return truth{joules: watts * ms / batch, latency: []float64{ms, (20 + batch) / speed}}
	}, levels{"clock", []any{1980, 1700, 1400, 1200, 1000, 800}}, levels{"watts", []any{700, 500, 350, 250}}, levels{"batch", []any{8, 16, 32, 64, 128}})
}

// Drafted tokens help a small batch, and waste a large one's arithmetic.
func speculation(d *dice) []truth {
	accepted := []float64{d.between(0.3, 0.5), d.between(0.55, 0.75), d.between(0.7, 0.85)}
	drafting := []float64{0.01, d.between(0.05, 0.12), d.between(0.12, 0.3)}
	compute := d.between(0.004, 0.02)
	room := d.between(500, 1500)
	return product(func(at []int, v []float64) truth {
		batch := v[0]
		drafted := v[1]
		chance := accepted[at[2]]
		gained := (1 - math.Pow(chance, drafted+1)) / (1 - chance)
		ms := (1 + drafting[at[2]]*drafted + compute*batch*(drafted+1)) / gained
		watts := 650 - 300*math.Exp(-batch*(drafted+1)/120)
		return truth{joules: watts * ms / batch, latency: []float64{ms}, fails: batch*(drafted+1) > room}
	}, levels{"batch", []any{2, 4, 8, 16, 32, 64, 128, 256}}, levels{"drafted", []any{1, 2, 3, 5, 8}}, levels{"draft", []any{"ngram", "head", "model"}})
}

// The traffic is fixed. Fewer replicas idle less and queue more, and memory that is left for a cache saves prefill.
func replicasAndCache(d *dice) []truth {
	offered := d.between(1.5, 3.5)
	reuse := d.between(0.2, 0.6)
	idle := d.between(0.15, 0.4)
	affinity := []float64{0.4, d.between(0.5, 0.7), 1}
	imbalance := []float64{d.between(1.05, 1.15), 1, d.between(1.1, 1.3)}
	return product(func(at []int, v []float64) truth {
		replicas := v[0]
		work := 1 - reuse*affinity[at[2]]*(1-math.Exp(-(v[1]-60)/15))
		busy := offered * work * imbalance[at[2]] / replicas
		wait := work / max(1-busy, 0.03)
		return truth{joules: idle*replicas + offered*work, latency: []float64{wait}, fails: v[1] > 95 && busy > 0.6}
	}, levels{"replicas", []any{12, 10, 8, 6, 5, 4, 3}}, levels{"memory", []any{65, 72, 80, 88, 93, 97}}, levels{"router", []any{"random", "least", "prefix"}})
}

// A larger chunk of prefill brings the first token sooner and the others later, so two limits pull apart.
func splitPrefill(d *dice) []truth {
	prompt := d.between(1500, 6000)
	overhead := d.between(100, 400)
	scaling := d.between(0.6, 0.9)
	narrow := d.between(0.6, 0.85)
	return product(func(at []int, v []float64) truth {
		chunk := v[0]
		users := v[1]
		speed := math.Pow(v[2], scaling)
		cache := []float64{1, narrow}[at[3]]
		prefill := prompt * (1 + overhead/chunk) / 40 / speed
		step := (8 + 0.1*users*cache) / speed
		between := step + chunk/40/speed*users/(users+60)
		seconds := prefill/250 + step/users
		return truth{joules: v[2] * (600 - 200*math.Exp(-users/30)) * seconds, latency: []float64{prefill*(1+users/50) + step*prompt/chunk, between}}
	}, levels{"chunk", []any{256, 512, 1024, 2048, 4096}}, levels{"users", []any{4, 8, 16, 32, 64, 128}}, levels{"gpus", []any{1, 2, 4}}, levels{"cache", []any{"auto", "fp8"}})
}

// A batch is padded to its kernel's tile, so energy and latency move in steps.
func terraces(d *dice) []truth {
	base := d.between(20, 60)
	kernels := d.normals(3, 0.08)
	graphs := d.between(0.8, 0.95)
	return product(func(at []int, v []float64) truth {
		batch := v[0]
		tile := []float64{8, 16, 32}[at[1]]
		padded := tile * math.Ceil(batch/tile)
		ms := (base*[]float64{1, graphs}[at[2]] + padded*math.Pow(tile/16, -0.2)) * math.Exp(kernels[at[1]]) / math.Pow(v[3]/100, 0.6)
		return truth{joules: (0.35 + 0.65*v[3]/100) * ms / batch, latency: []float64{ms}}
	}, levels{"batch", []any{6, 12, 20, 28, 36, 48, 60, 72, 96}}, levels{"kernel", []any{"a", "b", "c"}}, levels{"graphs", []any{false, true}}, levels{"power", []any{100, 80, 60}})
}
