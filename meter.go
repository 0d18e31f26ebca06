package wattmark

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"sync"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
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

// settingNames spells the options as the command's flags, which the Go and Python libraries share.
func settingNames() notice.Names {
	return notice.Names{
		setting.Sensor:      "--sensor",
		setting.GPUs:        "--gpus",
		setting.MetricsURLs: "--server-metrics-urls",
		setting.CPUWatts:    "--cpu-watts",
		setting.Baseline:    "the interval over which idle power is recorded",
	}
}

func (o Options) choice() (meter.Choice, error) {
	settings, err := meter.Measurement{
		Sensors:     o.Sensors,
		GPUs:        o.GPUs,
		MetricsURLs: o.MetricsURLs,
		CPUWatts:    o.CPUWatts,
		Visible:     meter.Visibility(os.LookupEnv),
		Names:       settingNames(),
	}.Resolve(os.Getenv)
	if err != nil {
		return meter.Choice{}, err
	}
	if err := settings.Check(); err != nil {
		return meter.Choice{}, settings.Names.Spell(err)
	}
	choice := meter.Choice{Measurement: settings}
	return choice, choice.Names.Spell(choice.Check())
}

func (o Options) profiles() *estimate.Reader {
	return estimate.NewReader(cmp.Or(o.Profiles, estimate.DefaultFile))
}

// Meter reads a fixed set of devices until it is closed. It is safe for concurrent use.
type Meter struct {
	recorder *meter.Recorder
	total    *meter.Total
	setup    estimate.Setup
	profiles *estimate.Reader
	// recording is held by the one call that needs the devices to itself.
	recording chan struct{}
	// measuring is read-locked for each stopped window that has no result yet.
	measuring sync.RWMutex
}

// Open starts reading the devices, and returns once it has learnt their rhythm: in about
// half a second. It fails if there are none to read. ctx bounds only the opening.
func Open(ctx context.Context, o Options) (*Meter, error) { return open(ctx, o, nil) }

func open(ctx context.Context, o Options, exporters http.RoundTripper) (*Meter, error) {
	choice, err := o.choice()
	if err != nil {
		return nil, err
	}
	choice.Transport = exporters
	recorder, err := meter.Open(ctx, choice)
	if err != nil && ctx.Err() != nil { // a sensor that is cut short blames itself
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, choice.Names.Spell(err)
	}
	return &Meter{
		recorder:  recorder,
		total:     recorder.StartTotal(),
		setup:     estimate.SetupOf(recorder.Devices()),
		profiles:  o.profiles(),
		recording: make(chan struct{}, 1),
	}, nil
}

// Hardware names the devices that are counted, such as "2 × NVIDIA H100".
func (m *Meter) Hardware() string { return m.setup.Hardware() }

// Warnings is what to know about the choice of those devices, as that only the CPU is counted.
func (m *Meter) Warnings() []Warning { return warnings(m.recorder.Notes()) }

// Close releases the devices. Calls that wait for them fail, and so do later ones. To
// close twice does no harm.
func (m *Meter) Close() error {
	m.recorder.Stop()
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
	return figure(total, m.setup.Basis)
}
