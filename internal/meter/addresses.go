package meter

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/dcgm"
)

// This file opens the sensors that are reached over HTTP.

// addExporters opens them all at once, so that dead ones cost one timeout.
func (s *Sensors) addExporters(ctx context.Context, urls []string) (failures []error) {
	return s.addFeeds(ctx, urls, func(i int) (sensor.Source, error) {
		client := &http.Client{Transport: s.choice.Transport}
		if client.Transport == nil {
			client.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, ReadBufferSize: 32 << 10}
		}
		source, err := dcgm.Open(ctx, client, urls[i], len(urls))
		openOther := s.choice.definition(sensor.AnyPage).OpenAt
		if errors.Is(err, sensor.ErrAbsent) && openOther != nil {
			client.CloseIdleConnections()
			return openOther(ctx, sensor.Address{URL: urls[i]}, s.choice.Transport)
		}
		return source, err
	})
}

// openMeters fails if one cannot be read: without it the figures would be of another scope.
func (s *Sensors) openMeters(ctx context.Context) error {
	meters := s.choice.Meters
	var urls []string
	for _, m := range meters {
		urls = append(urls, m.URL)
	}
	failures := s.addFeeds(ctx, urls, func(i int) (sensor.Source, error) {
		open := s.choice.definition(meters[i].Sensor).OpenAt
		if open == nil {
			return nil, errors.New("its sensor is unknown")
		}
		return open(ctx, meters[i], s.choice.Transport)
	})
	if len(failures) > 0 {
		return notice.Errorf("%s: %w", setting.Meter, failures[0])
	}
	return nil
}

func (s *Sensors) addFeeds(ctx context.Context, urls []string, open func(int) (sensor.Source, error)) (failures []error) {
	feeds := make([]feed, len(urls))
	errs := make([]error, len(urls))
	var opening sync.WaitGroup
	for i, url := range urls {
		opening.Go(func() {
			feeds[i].source, errs[i] = open(i)
			feeds[i].remote = errs[i] == nil && RemoteHost(ctx, url) != ""
		})
	}
	opening.Wait()
	for i, err := range errs {
		if err == nil {
			s.feeds = append(s.feeds, feeds[i])
		} else {
			failures = append(failures, err)
		}
	}
	return failures
}

// sortFeeds puts other pages after the drivers and DCGM, which say more of a card, and wall
// meters last, as sensor.Counted needs.
func (s *Sensors) sortFeeds() {
	rank := func(f feed) int {
		devices := f.source.Devices()
		switch {
		case slices.ContainsFunc(devices, func(d sensor.Device) bool { return d.Kind == sensor.Wall }):
			return 2
		case slices.ContainsFunc(devices, func(d sensor.Device) bool { return d.Sensor == sensor.AnyPage }):
			return 1
		}
		return 0
	}
	slices.SortStableFunc(s.feeds, func(a, b feed) int { return cmp.Compare(rank(a), rank(b)) })
}
