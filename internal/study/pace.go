package study

import "time"

// A pace corrects the forecast of the time left by how the runs so far compared with theirs.
type pace struct {
	work, rests     float64 // still to come
	foreseen, taken float64
}

func (p *pace) done(foreseen float64, taken time.Duration, typical bool) {
	p.work -= foreseen
	if typical {
		p.foreseen += foreseen
		p.taken += taken.Seconds()
	}
}

func (p *pace) seconds() float64 {
	if p.foreseen == 0 {
		return p.work + p.rests
	}
	return p.work*p.taken/p.foreseen + p.rests
}
