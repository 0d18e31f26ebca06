package tune

import "math"

// These families judge the search. It was not developed on them, so change neither them to
// suit it, nor it to suit them.

func unseenFamilies() []family {
	return []family{
		{"rate and clock", rateAndClock},
		{"experts", experts},
		{"offloaded layers", offloaded},
		{"batching delay", batchingDelay},
		{"four cards", fourCards},
	}
}

// A slower clock draws less, and leaves less room before a queue forms.
func rateAndClock(d *dice) []truth {
	capacity := d.between(30, 90)
	idle := d.between(60, 140)
	elastic := d.between(0.4, 0.9)
	return product(func(_ []int, v []float64) truth {
		speed := v[0] / 1980
		most := capacity * math.Pow(speed, elastic) * v[2] / (v[2] + 40)
		busy := v[1] / most
		watts := idle + 550*speed*speed*(0.5+0.5*min(busy, 1))
		return truth{joules: watts / min(v[1], most), latency: []float64{(1 + busy/max(1-busy, 0.04)) / speed, (1 + min(busy, 1)*v[2]/100) / math.Sqrt(speed)}}
	}, levels{"clock", []any{1980, 1750, 1500, 1300, 1100, 900, 700}}, levels{"rate", []any{4, 7, 12, 20, 32}}, levels{"seqs", []any{32, 64, 128, 256}})
}

// A larger batch wakes more experts, and spreading them over cards costs messages.
func experts(d *dice) []truth {
	sparse := d.between(8, 32)
	messages := d.between(0.03, 0.15)
	layouts := d.normals(3, 0.1)
	room := d.between(60, 250)
	return product(func(at []int, v []float64) truth {
		batch := v[0]
		cards := v[1]
		weights := (0.2 + 1 - math.Exp(-batch/sparse)) * []float64{1, 0.6}[at[3]]
		ms := (weights+batch/300)/cards + messages*math.Log2(cards)*math.Exp(layouts[at[2]]*(1+batch/100))
		return truth{joules: cards * (400 + batch) * ms / batch, latency: []float64{ms}, fails: batch > room*cards}
	}, levels{"batch", []any{4, 8, 16, 32, 64, 128, 256}}, levels{"cards", []any{2, 4, 8}}, levels{"layout", []any{"tensor", "expert", "both"}}, levels{"weights", []any{"bf16", "fp8"}})
}

// Layers on the card are faster, until they and the slots' caches no longer fit.
func offloaded(d *dice) []truth {
	slower := d.between(1.5, 3)
	memory := d.between(35, 60)
	unpack := []float64{1, d.between(1, 1.3), d.between(1.1, 1.6)}
	return product(func(at []int, v []float64) truth {
		size := []float64{1, 0.7, 0.55}[at[2]]
		onCard := v[0] / 40
		slots := v[1]
		ms := onCard*(size+0.2*slots) + (1-onCard)*slower*(size+0.2*slots*unpack[at[2]])
		return truth{joules: (120 + 150*onCard) * ms / slots, latency: []float64{ms}, fails: v[0]*size+2*slots > memory}
	}, levels{"layers", []any{16, 22, 28, 32, 36, 40}}, levels{"slots", []any{1, 2, 3, 4, 6, 8, 12}}, levels{"quant", []any{"q8", "q5", "q4"}})
}

// Waiting fills a batch, and more instances empty it again.
func batchingDelay(d *dice) []truth {
	rate := d.between(0.5, 4)
	fixed := d.between(4, 12)
	each := d.between(0.2, 0.8)
	idle := d.between(0.02, 0.1)
	return product(func(_ []int, v []float64) truth {
		instances := v[2]
		batch := min(v[1], 1+rate*(v[0]+fixed/2)/instances)
		work := fixed + each*batch
		busy := rate * work / batch / instances
		return truth{joules: work/batch + idle*instances, latency: []float64{v[0]/2 + work*(1+0.15*instances)*(1+busy*busy)}}
	}, levels{"delay", []any{0, 2, 5, 10, 20, 40}}, levels{"batch", []any{8, 16, 32, 64, 128}}, levels{"instances", []any{1, 2, 3, 4}})
}

// Each kind of card has its own speed and best share of its power.
func fourCards(d *dice) []truth {
	speed := d.normals(4, 0.35)
	thirst := d.normals(4, 0.15)
	knee := d.normals(4, 0.08)
	compute := d.between(0.01, 0.04)
	return product(func(at []int, v []float64) truth {
		card := at[0]
		share := v[1] / 100
		starved := 1 + math.Pow((0.5+knee[card])/share, 4)
		ms := math.Exp(-speed[card]) * (starved + compute*v[2]/share)
		return truth{joules: math.Exp(speed[card]+thirst[card]) * share * ms / v[2], latency: []float64{ms}}
	}, levels{"card", []any{"a", "b", "c", "d"}}, levels{"percent", []any{100, 85, 70, 60, 50, 40}}, levels{"users", []any{8, 16, 24, 40, 64, 96}})
}
