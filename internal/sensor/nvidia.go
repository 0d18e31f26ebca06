package sensor

import (
	"regexp"
	"strconv"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
)

// This file is what is true of NVIDIA's cards, whichever way they are read.

// NVIDIAPeriod is the longest time between updates of a card's power sensor.
const NVIDIAPeriod = 100 * time.Millisecond

var (
	sensesPart   = regexp.MustCompile(`\b[AH]100(\D|$)`) // and not an RTX A1000
	beforeAmpere = regexp.MustCompile(`(?i)\b(Tesla [KMPVT]\d+|V100|P100|T4\b|GTX|TITAN|RTX 20[678]0|Quadro)`)
	ownsModule   = regexp.MustCompile(`\bGH200\b`)
	sharesModule = regexp.MustCompile(`\bGB[23]00\b`)
	sliceProfile = regexp.MustCompile(`\b(\d\d?)g\.\d+gb\S*`)
)

// NVIDIACard describes a card of the named model, whose instant power is read if
// instant is set. The caller adds what identifies it.
func NVIDIACard(sensorName, model string, instant bool) Device {
	d := Device{
		Name: model, Kind: GPU, Vendor: NVIDIA, Sensor: sensorName, Basis: Measured,
		Accuracy: Accuracy{
			Percent: new(5.0),
			Note:    "NVIDIA states 5 % for Fermi and Kepler cards, which is assumed of later ones; nvidia-smi's help says 5 W",
		},
		Traits: energy.Traits{Period: NVIDIAPeriod, Sensing: energy.SensesUnsure},
	}
	if model == "" {
		d.Name = "NVIDIA GPU"
	}
	if sensesPart.MatchString(model) {
		d.Traits.Sensing = energy.SensesPart
	}
	// nvml.h: from Ampere on, the plain reading is a one-second mean. It excepts the
	// A100, but allowing for a mean that is not there only widens the interval.
	if !instant && !beforeAmpere.MatchString(model) {
		d.Traits.Averaging = time.Second
	}
	return d
}

// OwnsModule reports whether the model is the one GPU of a module, all of which its counter covers.
func OwnsModule(model string) bool { return ownsModule.MatchString(model) }

// SharesModule reports whether the model is one of two GPUs on a module. Their counters may each
// cover all of it, and so cannot be added up.
func SharesModule(model string) bool { return sharesModule.MatchString(model) }

// NewSlice describes the MIG instance whose profile, such as 3g.20gb, is in text.
func NewSlice(instance, text string) Slice {
	s := Slice{Instance: instance, Profile: text}
	if m := sliceProfile.FindStringSubmatch(text); m != nil {
		s.Profile = m[0]
		s.Size, _ = strconv.Atoi(m[1]) // it is digits
	}
	return s
}

// NVIDIAThrottle names the bits of nvml.h's clock event reasons. Idling is no throttle.
func NVIDIAThrottle(bits uint64) []string {
	reasons := []string{}
	for _, r := range []struct {
		mask uint64
		name string
	}{
		{0x002 | 0x100, ThrottleSetting}, {0x004, ThrottlePower}, {0x008, ThrottleHardware},
		{0x010, ThrottleSync}, {0x020 | 0x040, ThrottleThermal}, {0x080, ThrottleBrake},
	} {
		if bits&r.mask != 0 {
			reasons = append(reasons, r.name)
		}
	}
	return reasons
}
