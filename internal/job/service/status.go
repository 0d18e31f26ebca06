package service

import (
	"cmp"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
)

// status is how things stand, as the live page is told.
type status struct {
	Format   string        `json:"format"`
	Command  string        `json:"command"`
	Upstream string        `json:"upstream"`
	Devices  []string      `json:"devices"`
	Basis    *sensor.Basis `json:"basis"`
	// Unmetered and Unrecorded say why, while energy is not known or the disk fails.
	Unmetered  string `json:"unmetered,omitempty"`
	Unrecorded string `json:"unrecorded,omitempty"`
	// Unanswered says why, while the upstream or a replica does not answer.
	Unanswered string `json:"unanswered,omitempty"`
	// Untold says why some work of the last five minutes has no energy, though the sensors work.
	Untold string `json:"untold,omitempty"`
	// AgeS is how far the figures are behind.
	AgeS float64 `json:"age_s"`
	// Stale says that they are further behind than the sensors' pace explains.
	Stale bool `json:"stale"`

	Watts           *float64       `json:"power_w"`
	IdleW           figures.Figure `json:"idle_w"`
	TotalJ          *float64       `json:"total_j"`
	UnmeteredS      float64        `json:"unmetered_s"` // which that lacks
	IdleJ           float64        `json:"idle_j"`      // drawn by the replicas' cards with no request in flight
	UnusedJ         float64        `json:"unused_j"`    // drawn by devices that serve no replica
	SharedJ         float64        `json:"shared_j"`    // drawn for models or pods that cannot be told apart
	JPerOutputToken *float64       `json:"j_per_output_token"`
	InFlight        int            `json:"in_flight"`
	Power           []point        `json:"power"`
	Top             []consumer     `json:"top"`     // the pairs of model and tenant that have used the most
	Tenants         []consumer     `json:"tenants"` // each tenant over all its models
}

// A point is one booked part. Watts is nil in a gap.
type point struct {
	At    time.Time `json:"at"`
	Watts *float64  `json:"power_w"`
	// Of the work in it that has a figure, and why the rest has none.
	joules, tokens float64
	untold         string
}

// A consumer is one model and tenant, and what they have used.
type consumer struct {
	Model        string  `json:"model,omitempty"`
	Tenant       string  `json:"tenant"`
	Requests     int     `json:"requests"`
	Failed       int     `json:"failed"`
	OutputTokens int     `json:"output_tokens"`
	TotalJ       float64 `json:"total_j"`
	// Incomplete says that some of its work has no energy, so that TotalJ is too low.
	Incomplete bool `json:"incomplete"`
}

func (c consumer) plus(row result.Usage) consumer {
	c.Requests += row.Requests
	c.Failed += row.Failed
	c.OutputTokens += row.OutputTokens
	if row.TotalJ.Estimate != nil {
		c.TotalJ += row.TotalJ.Estimate.Value
	} else if row.Requests > row.Failed || row.OutputTokens > 0 {
		c.Incomplete = true
	}
	return c
}

// ranked lists consumers, those that have used the most first.
func ranked(consumers map[[2]string]consumer) []consumer {
	list := []consumer{}
	for key, c := range consumers {
		c.Model = key[0]
		c.Tenant = key[1]
		list = append(list, c)
	}
	slices.SortFunc(list, func(a, b consumer) int {
		return cmp.Or(cmp.Compare(b.TotalJ, a.TotalJ), cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Tenant, b.Tenant))
	})
	return list
}
