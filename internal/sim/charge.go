package sim

import "time"

// Charge is a request's true energy above idle, by two rules. Each adds up to the card's.
type Charge struct {
	// AboveIdleJ is what it adds to the power at each instant, by prefilling or decoding, and
	// an equal share with its batch of what even the smallest batch draws.
	AboveIdleJ float64 `json:"above_idle_j"`
	// PrefillJ is what that had come to by its first token, with its share of idle.
	PrefillJ float64 `json:"prefill_j"`
	// ByWorkJ has a request pay for all the time that its prefill holds up the batch.
	ByWorkJ float64 `json:"by_work_j"`
}

// charge bills the batch for the time that a step really took.
func (p step) charge(batch []*sequence, took time.Duration) {
	taken := p.taken
	stretch := took.Seconds() / (p.prefill + p.decode).Seconds()
	var before, after int // how many are decoding, before and after its prefill
	for i, s := range batch {
		if s.prefill == 0 {
			after++
			if taken[i] == 0 {
				before++
			}
		}
	}
	prefillS := stretch * p.prefill.Seconds()
	decodeS := stretch * p.decode.Seconds()
	each := (prefillS + decodeS) / float64(len(batch))
	for i, s := range batch {
		own := stretch * (time.Duration(taken[i]) * prefillPerToken).Seconds() / p.speed
		paid := (decodeW(0)-idleW)*each + (saturatedW-decodeW(before))*own
		s.charge.ByWorkJ += p.effort * (saturatedW - idleW) * own
		if s.prefill == 0 {
			paid += (decodeW(after) - decodeW(0)) * decodeS / float64(after)
			s.charge.ByWorkJ += p.effort * (decodeW(after) - idleW) * decodeS / float64(after)
		}
		if s.prefill == 0 && taken[i] == 0 {
			paid += (decodeW(before) - decodeW(0)) * prefillS / float64(before)
		}
		paid *= p.effort
		s.charge.AboveIdleJ += paid
		if s.made.Load() == 0 {
			s.charge.PrefillJ += paid + idleW*each
		}
	}
}
