// Package anypage reads power and energy from a Prometheus page that is not DCGM's. It knows the
// pages of AMD's exporter, Triton and macmon, and reads any other by a metric's name.
package anypage

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/wattmark/wattmark/internal/metricspage"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/sensor"
)

// These are off the sources' round periods, so that the polls slide across the updates. A plug's
// exporter often asks the plug at each poll.
const (
	knownInterval = 190 * time.Millisecond
	namedInterval = 470 * time.Millisecond
)

// A page is the samples that were wanted of one.
type page []metricspage.Sample

// A dialect finds the devices on one program's page. at is its address.
type dialect struct {
	wants func(metric string) bool
	find  func(p page, at *url.URL) ([]device, error)
}

// A device is one with the way to read it off a later page.
type device struct {
	sensor.Device
	read func(page) sensor.Reading
	// pods is nil unless the page says which pods have the device.
	pods func(page) []sensor.Pod
}

// Definition is the sensor's entry in the catalog.
func Definition() sensor.Definition {
	return sensor.Definition{Name: sensor.AnyPage, Title: "a Prometheus page", OpenAt: open}
}

type source struct {
	client   *http.Client
	url      string
	interval time.Duration
	dialects []dialect
	devices  []sensor.Device
	found    []device
	latest   atomic.Pointer[page]
}

func open(ctx context.Context, at sensor.Address, transport http.RoundTripper) (sensor.Source, error) {
	if transport == nil {
		transport = &http.Transport{Proxy: http.ProxyFromEnvironment}
	}
	s := &source{client: &http.Client{Transport: transport}, url: at.URL, interval: knownInterval, dialects: []dialect{amd(), triton(), macmon()}}
	if at.Metric != "" {
		s.interval = namedInterval
		s.dialects = []dialect{named(at)}
	}
	if err := s.findDevices(ctx); err != nil {
		s.client.CloseIdleConnections()
		return nil, err
	}
	return s, nil
}

func (s *source) findDevices(ctx context.Context) error {
	address, err := url.Parse(s.url)
	if err != nil {
		return errors.New("a metrics URL is not valid")
	}
	first, err := s.fetch(ctx)
	if err != nil {
		return err
	}
	for _, d := range s.dialects {
		found, err := d.find(first, address)
		if err != nil {
			return fmt.Errorf("at %s, %w", secret.URL(s.url), err)
		}
		for _, device := range found {
			device.Sensor = sensor.AnyPage
			s.devices = append(s.devices, device.Device)
			s.found = append(s.found, device)
		}
	}
	if len(s.devices) == 0 {
		return notice.Errorf("%s lists no power or energy of a DCGM exporter, AMD's exporter, Triton or macmon", secret.URL(s.url)).
			Fix("have the exporter collect them (for DCGM, see wattmark doctor --dcgm-config)").Fix("name the metric with %s", setting.Meter)
	}
	return nil
}

func (s *source) fetch(ctx context.Context) (page, error) {
	wanted := func(metric string) bool {
		return slices.ContainsFunc(s.dialects, func(d dialect) bool { return d.wants(metric) })
	}
	samples, err := metricspage.Fetch(ctx, s.client, s.url, wanted)
	if err != nil {
		return nil, notice.Errorf("the page at %s cannot be read (%w)", secret.URL(s.url), err).Fix("check that its server is running and that the URL is right")
	}
	s.latest.Store(new(page(samples)))
	return samples, nil
}

func (s *source) Devices() []sensor.Device { return s.devices }

func (s *source) Interval() time.Duration { return s.interval }

func (s *source) Read(ctx context.Context, devices []int) []sensor.Reading {
	p, err := s.fetch(ctx)
	if err == nil {
		err = errors.New("the page has no power or energy value for it")
	}
	readings := make([]sensor.Reading, len(devices))
	for i, d := range devices {
		readings[i] = s.found[d].read(p)
		if readings[i].Joules == nil && readings[i].Watts == nil {
			readings[i].Err = err
		}
	}
	return readings
}

// Observe asks for no page of its own.
func (s *source) Observe(_ context.Context, devices []int) []sensor.State {
	states := make([]sensor.State, len(devices))
	for i, d := range devices {
		if pods := s.found[d].pods; pods != nil {
			states[i].Pods = pods(*s.latest.Load())
		}
	}
	return states
}

func (s *source) Close() error {
	s.client.CloseIdleConnections()
	return nil
}

// series lists the samples of a metric that have those labels.
func (p page) series(metric string, labels map[string]string) (found page) {
	for _, sample := range p {
		if sample.Name == metric && hasLabels(sample, labels) {
			found = append(found, sample)
		}
	}
	return found
}

func hasLabels(sample metricspage.Sample, labels map[string]string) bool {
	for name, value := range labels {
		if sample.Labels[name] != value {
			return false
		}
	}
	return true
}

// value is that of the first sample times scale, or nil if there is none or it marks a lack.
// Exporters repeat a device for each of its pods.
func (p page) value(scale float64) *float64 {
	if len(p) == 0 {
		return nil
	}
	v := p[0].Value
	// Drivers mark a missing value by the largest integer, which a float holds only roughly.
	isMark := v >= math.MaxInt64-4096 || v == math.MaxUint32 || v == math.MaxInt32
	if math.IsNaN(v) || v < 0 || isMark {
		return nil
	}
	return new(v * scale)
}

// positive takes 0 for a lack too, as a card that answers draws something.
func positive(v *float64) *float64 {
	if v == nil || *v == 0 {
		return nil
	}
	return v
}
