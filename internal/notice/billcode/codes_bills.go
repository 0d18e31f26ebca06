// Package billcode has the notice codes of bills, apart from the others so that the public library
// does not compile them.
package billcode

import "github.com/wattmark/wattmark/internal/notice"

// Bills.
const (
	// PartlyMetered: Under 99 % of a node's time was metered, and the bill has nothing for the rest. A
	// node that joined or left in that time counts so too.
	PartlyMetered notice.Code = "partly_metered"

	// NodesSilent: Devices that were metered shortly before the bill have no period in it. If they are
	// still in use, find their folders.
	NodesSilent notice.Code = "nodes_silent"

	// NotPeriods: The folders also hold results of benchmarks or other commands, which are left out.
	NotPeriods notice.Code = "not_periods"

	// PeriodsUnreadable: Some result folders cannot be read, so their time counts as not metered.
	// Restore them from a copy.
	PeriodsUnreadable notice.Code = "periods_unreadable"

	// PeriodsCopied: The same period is in two places, and is counted once.
	PeriodsCopied notice.Code = "periods_copied"

	// MetersOverlap: Two meters briefly counted the same device, as in a rolling update. The one that
	// began first is used.
	MetersOverlap notice.Code = "meters_overlap"

	// EnergyShared: Some energy was drawn for several owners that cannot be told apart. It has a row of
	// its own. Theirs are null, or if it is under 5 % of a row, that row's interval covers it.
	EnergyShared notice.Code = "energy_shared"

	// RatesFilled: The file of rates lacks some hours, for which the flat rate was used.
	RatesFilled notice.Code = "rates_filled"

	// SlicesBySize: Pods on MIG slices of one card share its energy by their slices' sizes. No sensor
	// sees that split, and their intervals say so.
	SlicesBySize notice.Code = "slices_by_size"

	// PodsWithoutEngine: Prometheus has no token counters of some pods that had a card, so their rows have
	// no model. If they are engines, scrape them with the labels `namespace` and `pod`.
	PodsWithoutEngine notice.Code = "pods_without_engine"

	// EnginesWithoutCards: Some engines' tokens have no energy, because no card has their pod's label. Give
	// dcgm-exporter `DCGM_EXPORTER_KUBERNETES=true`.
	EnginesWithoutCards notice.Code = "engines_without_cards"

	// CardsNotBilled: dcgm-exporter lists cards that the series in use do not count. They lower the coverage.
	CardsNotBilled notice.Code = "cards_not_billed"

	// PrometheusWarned: Prometheus answered with a warning, such as that a part of its data is missing.
	PrometheusWarned notice.Code = "prometheus_warned"
)
