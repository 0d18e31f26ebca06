// Package dcgm reads NVIDIA cards, on any host, from a DCGM exporter's metrics page.
package dcgm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/metricspage"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Name is the sensor's name in flags and results.
const Name = "dcgm"

const slowFix = "a DCGM exporter refreshes every 30 s unless told otherwise: run for longer, or start it with the file that wattmark doctor --dcgm-config writes on its node, and only then with DCGM_EXPORTER_INTERVAL=33"

// pollInterval is how often each of that many exporters is read. Neither figure
// divides a card's 100 ms or the advised refresh of 33 ms, so the polls slide across
// the updates and locate them. The longer keeps a cluster's pages within one core.
func pollInterval(exporters int) time.Duration {
	if exporters > 16 {
		return 97 * time.Millisecond
	}
	return 29 * time.Millisecond
}

type source struct {
	client      *http.Client
	url, host   string
	hostAndPort string
	interval    time.Duration
	energy, all selection
	devices     []sensor.Device
	powerFields []string // by device; fixed, so that a series never changes meaning
	late        []string
}

// Definition is the sensor's entry in the catalog.
func Definition() sensor.Definition {
	return sensor.Definition{Name: Name, Title: "a DCGM exporter", Reads: sensor.GPU, Vendor: sensor.NVIDIA}
}

// Open reads the page at address once, to find its cards. exporters is how many the
// run reads in all.
func Open(ctx context.Context, client *http.Client, address string, exporters int) (sensor.Source, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("a metrics URL is not valid")
	}
	s := &source{client: client, url: address, host: u.Hostname(), hostAndPort: u.Host, interval: pollInterval(exporters), energy: energyFields(), all: allFields()}
	cards, err := s.scrape(ctx, s.all)
	if err != nil {
		return nil, err
	}
	powered := false
	for uuid, c := range cards {
		powered = powered || c.powered()
		s.devices = append(s.devices, s.describe(uuid, c))
	}
	if !powered {
		return nil, notice.Errorf("%s lists neither %s nor %s, so a card was %w", secret.URL(address), fieldEnergy, fieldPower, sensor.ErrAbsent).Fix("give the URL of a DCGM exporter that collects them (see wattmark doctor --dcgm-config)")
	}
	slices.SortFunc(s.devices, func(a, b sensor.Device) int { return cmp.Or(byNumber(a.Index, b.Index), cmp.Compare(a.ID, b.ID)) })
	for _, d := range s.devices {
		s.powerFields = append(s.powerFields, cards[d.ID].powerField())
	}
	return s, nil
}

func (c card) powerField() string {
	if _, ok := c.value(fieldInstant); ok || !c.lists(fieldPower) {
		return fieldInstant
	}
	return fieldPower
}

func (s *source) describe(uuid string, c card) sensor.Device {
	d := sensor.NVIDIACard(Name, c.label(func(l labels) string { return l.model }), c.powerField() == fieldInstant)
	d.ID, d.Index = uuid, c.label(func(l labels) string { return l.index })
	d.Host, d.Driver = cmp.Or(c.label(func(l labels) string { return l.host }), s.host), c.label(func(l labels) string { return l.driver })
	d.AddBus(c.label(func(l labels) string { return l.bus }))
	d.Traits.Period, d.SlowFix = 0, slowFix // the exporter's own refresh is not on its page
	if c.label(func(l labels) string { return l.simulated }) == "true" {
		d.Basis = sensor.Simulated
		d.Accuracy = sensor.Accuracy{Note: "a simulated sensor has no calibration"}
	}
	if sensor.OwnsModule(d.Name) && c.lists(fieldEnergy) {
		d.Scope = sensor.Module
	}
	if limit, ok := c.state(nil).Metrics[sensor.PowerLimit]; ok {
		d.PowerLimitW = &limit
	}
	for _, series := range c {
		if n := len(d.Slices); series.instance != "" && (n == 0 || d.Slices[n-1].Instance != series.instance) {
			d.Slices = append(d.Slices, sensor.NewSlice(series.instance, series.profile))
		}
		if series.instance != "" && strings.HasPrefix(series.sliceUUID, "MIG-") {
			d.Slices[len(d.Slices)-1].UUIDs = []string{series.sliceUUID}
		}
	}
	return d
}

func (s *source) scrape(ctx context.Context, wanted selection) (map[string]card, error) {
	samples, err := metricspage.Fetch(ctx, s.client, s.url, wanted.has)
	if err != nil {
		return nil, notice.Errorf("the exporter at %s cannot be read (%w)", secret.URL(s.url), err).Fix("check that it is running and that the URL is right")
	}
	cards, err := cardsIn(samples, wanted, s.hostAndPort)
	if err != nil {
		return nil, fmt.Errorf("at %s, %w", secret.URL(s.url), err)
	}
	return cards, nil
}

func (s *source) Devices() []sensor.Device { return s.devices }

func (s *source) Interval() time.Duration { return s.interval }

func (s *source) Read(ctx context.Context, devices []int) []sensor.Reading {
	cards, err := s.scrape(ctx, s.energy)
	readings := make([]sensor.Reading, len(devices))
	for i, d := range devices {
		r := &readings[i]
		c := cards[s.devices[d].ID]
		// Beside a module's counter, DCGM has only the power of the GPU.
		millijoules, hasCounter := c.value(fieldEnergy)
		if hasCounter && !sensor.SharesModule(s.devices[d].Name) {
			r.Joules = new(millijoules / 1000)
		}
		watts, hasPower := c.value(s.powerFields[d])
		if hasPower && s.devices[d].Scope != sensor.Module {
			r.Watts = &watts
		}
		if r.Joules == nil && r.Watts == nil {
			r.Err = cmp.Or(err, errors.New("the exporter has no power or energy value for it"))
		}
	}
	return readings
}

func (s *source) Close() error {
	s.client.CloseIdleConnections()
	return nil
}
