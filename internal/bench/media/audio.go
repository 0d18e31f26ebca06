package media

import (
	"cmp"
	"encoding/base64"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

const (
	// minSeconds and loudness, the noise's deviation in full scales, are GenAI-Perf's.
	minSeconds = 0.1
	loudness   = 0.3

	minKHz, maxKHz = 1, 384
	// maxSoundBytes holds over an hour at 16 kHz and 16 bits.
	maxSoundBytes = 128 << 20
)

// Audio describes synthetic sounds. Past the lengths, what is left zero has
// GenAI-Perf's default: wav, 16 bits, 16 kHz and one channel.
type Audio struct {
	// LengthMean and LengthStddev are in seconds.
	LengthMean   float64 `json:"length_mean"`
	LengthStddev float64 `json:"length_stddev"`
	Format       string  `json:"format"`
	// Each sound has one of the Depths, in bits, and one of the SampleRates, in kHz.
	Depths      []int     `json:"depths"`
	SampleRates []float64 `json:"sample_rates"`
	Channels    int       `json:"channels"`
}

func (s Audio) withDefaults() Audio {
	s.Format = cmp.Or(s.Format, "wav")
	s.Channels = cmp.Or(s.Channels, 1)
	if len(s.Depths) == 0 {
		s.Depths = []int{16}
	}
	if len(s.SampleRates) == 0 {
		s.SampleRates = []float64{16}
	}
	return s
}

// maxSeconds is the longest sound that fits at the highest depth and rate.
func (s Audio) maxSeconds() float64 {
	return math.Floor(maxSoundBytes / (1000 * slices.Max(s.SampleRates) * float64(slices.Max(s.Depths)/8*s.Channels)))
}

// Check reports a setting that Draw cannot follow.
func (s Audio) Check() error {
	s = s.withDefaults()
	within := func(value, least, most float64) bool { return value >= least && value <= most } // NaN is not
	for _, depth := range s.Depths {
		if !slices.Contains([]int{8, 16, 24, 32}, depth) {
			return notice.Errorf("%s has %d", runsetting.AudioDepths, depth).Fix("give 8, 16, 24 or 32 bits")
		}
	}
	for _, rate := range s.SampleRates {
		if !within(rate, minKHz, maxKHz) {
			return notice.Errorf("%s has %g", runsetting.AudioSampleRates, rate).Fix("give from %d to %d kHz, such as 16 or 44.1", minKHz, maxKHz)
		}
	}
	switch {
	case s.Format == "mp3":
		return notice.Errorf("%s is not supported", runsetting.AudioFormat.To("mp3")).Fix("give wav, which is the same work for the model")
	case s.Format != "wav":
		return notice.Errorf("%s is %q", runsetting.AudioFormat, s.Format).Fix("give wav")
	case s.Channels != 1 && s.Channels != 2:
		return notice.Errorf("%s is %d", runsetting.AudioChannels, s.Channels).Fix("give 1 or 2")
	case !within(s.LengthMean, minSeconds, s.maxSeconds()):
		return notice.Errorf("%s is %g", runsetting.AudioLengthMean, s.LengthMean).Fix("at this depth and rate, give from %g to %g seconds", minSeconds, s.maxSeconds())
	case !within(s.LengthStddev, 0, s.maxSeconds()):
		return notice.Errorf("%s is %g", runsetting.AudioLengthStddev, s.LengthStddev).Fix("at this depth and rate, give from 0 to %g seconds", s.maxSeconds())
	}
	return nil
}

// Draw makes a new file of Gaussian noise, in base64. r chooses its length and format, and
// content the noise. s must have passed Check.
func (s Audio) Draw(r, content *rand.Rand) (encoded, format string) {
	s = s.withDefaults()
	var seconds float64
	for seconds < minSeconds { // the mean is not, so at least half of all draws end this
		seconds = min(s.LengthMean+s.LengthStddev*r.NormFloat64(), s.maxSeconds())
	}
	hertz := math.Round(1000 * s.SampleRates[r.IntN(len(s.SampleRates))])
	sound := wav{channels: s.Channels, hertz: int(hertz), bits: s.Depths[r.IntN(len(s.Depths))], frames: int(math.Round(seconds * hertz))}
	file := sound.encode(func() float64 { return min(max(loudness*content.NormFloat64(), -1), 1) })
	return base64.StdEncoding.EncodeToString(file), s.Format
}
