package wattmark

import (
	"cmp"
	"context"
	"os"
	"sync"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Options says what a meter counts, and where it keeps profiles. The zero value counts the
// GPUs that CUDA_VISIBLE_DEVICES lets this process see, or the CPU where there is no GPU.
// Errors name a field by the command line's flag for it.
type Options struct {
	// Sensors is any of nvml, nvidia-smi, amd, dcgm, rapl and cpu-model, as for --sensor.
	Sensors []string
	// GPUs names those to count, by index, UUID or PCI address, as for --gpus.
	GPUs []string
	// MetricsURLs is DCGM exporters to read, as for --server-metrics-urls.
	MetricsURLs []string
	// CPUWatts is the CPUs' rating for cpu-model, as for --cpu-watts.
	CPUWatts float64
	// Profiles is the profile file; "" is wattmark-profiles.toml. Only recording writes it.
	Profiles string
}

// Meter reads a fixed set of devices until it is closed. It is safe for concurrent use.
type Meter struct {
	live     *meter.Recorder
	total    *meter.Total
	basis    sensor.Basis
	profiles *estimate.Reader
	// recording is held by the one call that needs the devices to itself.
	recording chan struct{}
	// measuring is read-locked for each stopped window that has no result yet.
	measuring sync.RWMutex
}

// Open starts reading the devices, and returns once it has learnt their rhythm: in about
// half a second. It fails if there are none to read. ctx bounds only the opening.
func Open(ctx context.Context, o Options) (*Meter, error) {
	settings, err := meter.Measurement{
		Sensors: o.Sensors, GPUs: o.GPUs, MetricsURLs: o.MetricsURLs, CPUWatts: o.CPUWatts, Visible: meter.Visibility(os.LookupEnv),
	}.Resolve(os.Getenv)
	if err = cmp.Or(err, settings.Check()); err != nil {
		return nil, err
	}
	live, err := meter.Open(ctx, meter.Choice{Measurement: settings})
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err) // a sensor that is cut short blames itself
	}
	return &Meter{
		live: live, total: live.StartTotal(), basis: estimate.SetupOf(live.Devices()).Basis,
		profiles: estimate.NewReader(cmp.Or(o.Profiles, estimate.DefaultFile)), recording: make(chan struct{}, 1),
	}, nil
}

// Close releases the devices. Calls that wait for them fail, and so do later ones. To
// close twice does no harm.
func (m *Meter) Close() error {
	m.live.Stop()
	m.measuring.Lock()
	defer m.measuring.Unlock()
	return nil
}

// Total is the joules drawn since [Open], idle included. It does not wait for the sensor,
// and never falls. For a short task a [Window] is much closer than the difference of two totals.
func (m *Meter) Total() (Figure, error) {
	total, err := m.total.Joules()
	if err != nil {
		return Figure{}, err
	}
	return figure(total, m.basis)
}
