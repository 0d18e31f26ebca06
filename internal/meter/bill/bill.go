// Package bill adds up what meters recorded over a stretch of the calendar, and prices it. Period
// folders and Prometheus each fill a Ledger, which makes the Bill.
package bill

import (
	"time"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Format names this version of the bill's JSON. Adding a key does not change it.
const Format = "wattmark.bill/1"

// A Bill is the energy of the time that was metered. Nothing is added for the rest.
type Bill struct {
	Format string `json:"format"`
	// Source is folders, or the series in Prometheus: wattmark or dcgm.
	Source string    `json:"source"`
	From   time.Time `json:"from"`
	// To is the first moment after the bill.
	To       time.Time `json:"to"`
	Timezone string    `json:"timezone"`
	// By is the keys that each row has.
	By []Key `json:"by"`
	// Idle is the rule for a model's idle energy: apart, in its row with no tenant, or shared among its tenants by their energy.
	Idle IdleRule `json:"idle"`
	// Basis is the total's. A split among tenants is always modelled.
	Basis sensor.Basis  `json:"basis"`
	Scope []sensor.Kind `json:"scope"`
	// Coverage is the share of the devices' time that was metered, from 0 to 1.
	Coverage float64 `json:"coverage"`
	Sums
	// Rows has the largest first. Those that have a figure add up to the total.
	Rows []Row `json:"rows"`
	// MostlyIdle is the replicas that were idle for over half of their time, with the most idle energy first.
	MostlyIdle []IdleReplica `json:"mostly_idle"`
	// Nodes has the least metered first.
	Nodes []Node `json:"nodes"`
	// Timeline has each day, or each hour of a bill of up to three days.
	Timeline []Bucket    `json:"timeline"`
	Warnings notice.List `json:"warnings"`
}

// Sums is what a row, or the whole bill, comes to.
type Sums struct {
	// Requests is nil if an engine does not count them.
	Requests     *int           `json:"requests"`
	InputTokens  int            `json:"input_tokens"`
	OutputTokens int            `json:"output_tokens"`
	TotalJ       figures.Figure `json:"total_j"`
	TotalKWh     figures.Figure `json:"total_kwh"`
	// IdleJ is the part of TotalJ that was drawn with no request in flight.
	IdleJ figures.Figure `json:"idle_j"`
	// Footprint has the rates' means, weighted by energy.
	Footprint result.Footprint `json:"footprint"`
}

// A Row has the keys that were asked for, and no others.
type Row struct {
	Model     *string `json:"model,omitempty"` // Like the next three, it is there if asked for, and empty for none.
	Tenant    *string `json:"tenant,omitempty"`
	Namespace *string `json:"namespace,omitempty"`
	Replica   *string `json:"replica,omitempty"`
	// Kind is work; idle, if all of it is; unused, for devices that served nothing; shared, for energy whose owners cannot be told apart; or untold, for one of those owners.
	Kind result.UsageKind `json:"kind"`
	Sums
}

// Name is the row's value of a key that was asked for.
func (r Row) Name(key Key) string {
	return *map[Key]*string{Model: r.Model, Tenant: r.Tenant, Namespace: r.Namespace, Replica: r.Replica}[key]
}

// An IdleReplica is one that might be stopped or merged with another.
type IdleReplica struct {
	Replica   string `json:"replica"`
	Namespace string `json:"namespace"`
	Model     string `json:"model"`
	// IdleShare is the part of its metered time with no request in flight.
	IdleShare float64 `json:"idle_share"`
	// IdleKWh is what it drew in that time.
	IdleKWh  figures.Figure `json:"idle_kwh"`
	IdleCost figures.Figure `json:"idle_cost"`
	IdleCO2G figures.Figure `json:"idle_co2_g"`
}

// A Node is one host's devices.
type Node struct {
	Host     string  `json:"host"`
	Devices  int     `json:"devices"`
	Coverage float64 `json:"coverage"`
}

// A Bucket is a day or an hour.
type Bucket struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// TotalJ is nil if none of it was metered.
	TotalJ *float64 `json:"total_j"`
	IdleJ  *float64 `json:"idle_j"`
}
