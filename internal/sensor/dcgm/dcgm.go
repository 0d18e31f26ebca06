// Package dcgm reads NVIDIA cards, on any host, from a DCGM exporter's metrics page.
package dcgm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Name is the sensor's name in flags and results.
const Name = "dcgm"

const (
	// pollInterval divides neither a card's 100 ms nor the advised refresh of
	// 33 ms, so the polls slide across the updates and locate them.
	pollInterval  = 29 * time.Millisecond
	scrapeTimeout = 3 * time.Second
	slowFix       = "a DCGM exporter refreshes every 30 s unless told otherwise: start it with DCGM_EXPORTER_INTERVAL=33"
)

type source struct {
	client      *http.Client
	url         string
	devices     []sensor.Device
	powerFields []string // by device; fixed, so that a series never changes meaning
}

// Open reads the page at address once, to find its cards.
func Open(ctx context.Context, client *http.Client, address string) (sensor.Source, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("a metrics URL is not valid")
	}
	s := &source{client: client, url: address}
	cards, err := s.scrape(ctx)
	if err != nil {
		return nil, err
	}
	if len(cards) == 0 {
		return nil, fmt.Errorf("%s lists neither %s nor %s; give the URL of a DCGM exporter that collects them", secret.URL(address), fieldEnergy, fieldPower)
	}
	byIndex := func(a, b string) int {
		x, y := cards[a].labels["gpu"], cards[b].labels["gpu"]
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y), cmp.Compare(a, b))
	}
	for _, uuid := range slices.SortedFunc(maps.Keys(cards), byIndex) {
		device, powerField := describe(uuid, cards[uuid], u.Hostname())
		s.devices, s.powerFields = append(s.devices, device), append(s.powerFields, powerField)
	}
	return s, nil
}

func describe(uuid string, c *card, urlHost string) (device sensor.Device, powerField string) {
	device = sensor.Device{
		ID: uuid, Index: c.labels["gpu"], Host: cmp.Or(c.labels["hostname"], urlHost),
		Name: cmp.Or(c.labels["modelname"], "NVIDIA GPU"), Kind: sensor.GPU, Sensor: Name,
		Basis: sensor.Measured, Driver: c.labels["dcgm_fi_driver_version"],
		Accuracy: sensor.NVIDIAAccuracy(), SlowFix: slowFix,
	}
	if c.labels["simulated"] == "true" {
		device.Basis, device.Accuracy = sensor.Simulated, sensor.Accuracy{Note: "a simulated sensor has no calibration"}
	}
	if !c.listed[fieldEnergy] {
		device.SlowFix += ", and have it collect " + fieldEnergy
	}
	if limit, ok := c.values[fieldLimit]; ok {
		device.PowerLimitW = &limit
	}
	if _, ok := c.values[fieldInstant]; ok || !c.listed[fieldPower] {
		return device, fieldInstant
	}
	// The page does not give the card's architecture, so allow for the worst.
	device.Traits = energy.Traits{Averaging: time.Second}
	return device, fieldPower
}

func (s *source) scrape(ctx context.Context) (map[string]*card, error) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	cards, err := s.get(ctx)
	if err == nil {
		return cards, nil
	}
	var withURL *url.Error // it quotes the URL, query and all
	if errors.As(err, &withURL) {
		err = withURL.Err
	}
	if errors.Is(err, errNoUUID) {
		return nil, fmt.Errorf("at %s, %w", secret.URL(s.url), err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %s", scrapeTimeout)
	}
	return nil, fmt.Errorf("the exporter at %s cannot be read (%w); check that it is running and that the URL is right", secret.URL(s.url), err)
}

func (s *source) get(ctx context.Context) (map[string]*card, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("status %d", resp.StatusCode)
	}
	return parsePage(resp.Body)
}

func (s *source) Devices() []sensor.Device { return s.devices }

func (s *source) Interval() time.Duration { return pollInterval }

func (s *source) Read(ctx context.Context, devices []int) []sensor.Reading {
	cards, err := s.scrape(ctx)
	readings := make([]sensor.Reading, len(devices))
	for i, d := range devices {
		r := &readings[i]
		if c := cards[s.devices[d].ID]; c != nil {
			if millijoules, ok := c.values[fieldEnergy]; ok {
				r.Joules = new(millijoules / 1000)
			}
			if watts, ok := c.values[s.powerFields[d]]; ok {
				r.Watts = &watts
			}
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
