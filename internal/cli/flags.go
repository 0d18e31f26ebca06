package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor/fullcatalog"
)

// This file has the flags that several commands share.

// sensing is the flags that choose devices.
type sensing struct {
	sensors, gpus, urls, meters []string
	cpuWatts                    float64
	// command is all the flags of the command, which messages may name.
	command *pflag.FlagSet
}

func (s *sensing) register(flags *pflag.FlagSet) {
	s.command = flags
	section(flags, "Sensors", s.add)
}

func (s *sensing) add(flags *pflag.FlagSet) {
	flags.StringSliceVar(&s.sensors, "sensor", nil, "`sensor` to read: auto, "+strings.Join(fullcatalog.Names(), ", ")+", none; repeatable (default auto)")
	flags.StringArrayVar(&s.urls, "server-metrics-urls", nil, "`URLs` of DCGM or AMD exporters, Triton or macmon, separated by spaces; one that cannot be read only warns, unless --sensor dcgm or prometheus is given too")
	flags.StringArrayVar(&s.meters, "meter", nil, "a wall `meter`, shown beside the cards: a Redfish controller's URL, or URL,metric=NAME[,unit=W][,LABEL=VALUE] on a Prometheus page; with kind=gpu, cpu or dram it is counted as that; repeatable")
	flags.StringSliceVar(&s.gpus, "gpus", nil, "`list` of the GPUs to count, by index, UUID, MIG UUID or PCI address")
	flags.Float64Var(&s.cpuWatts, "cpu-watts", 0, "the CPUs' power rating in `watts`, for --sensor cpu-model")
}

func trimmed(list []string) (out []string) {
	for _, entry := range list {
		out = append(out, strings.TrimSpace(entry))
	}
	return out
}

func (s *sensing) resolve(env Environment) (meter.Measurement, error) {
	meters, err := fullcatalog.ParseMeters("--meter", s.meters)
	if err != nil {
		return meter.Measurement{}, err
	}
	m := meter.Measurement{Sensors: s.sensors, GPUs: s.gpus, MetricsURLs: s.urls, Meters: meters, CPUWatts: s.cpuWatts, Names: flagNames(s.command)}
	return m.Resolve(env.Getenv)
}

// flagNames spells each setting that a command has as its flag.
func flagNames(flags *pflag.FlagSet) notice.Names {
	names := notice.Names{}
	flags.VisitAll(func(f *pflag.Flag) { names[notice.Setting(f.Name)] = "--" + f.Name })
	return names
}

func (env Environment) visibility() map[string]string { return meter.Visibility(env.LookupEnv) }

// rates is the flags that price energy.
type rates struct{ price, intensity, pue optional }

func (r *rates) register(flags *pflag.FlagSet) { section(flags, "Cost and CO2", r.add) }

func (r *rates) add(flags *pflag.FlagSet) {
	flags.Var(&r.price, "price", "the price of a kWh, in your currency, to show cost")
	flags.Var(&r.intensity, "carbon-intensity", "the grams of CO2 in a kWh, to show emissions")
	flags.Var(&r.pue, "pue", "the facility's power usage effectiveness, which multiplies cost and emissions")
}

// resolve takes each rate from its flag, else from stored, else from the environment.
func (r *rates) resolve(env Environment, stored journal.Rates) (journal.Rates, error) {
	resolved := stored
	for _, rate := range []struct {
		value     **float64
		flag      optional
		variables []string
	}{
		{&resolved.PricePerKWh, r.price, []string{"WATTMARK_PRICE"}},
		{&resolved.CO2GPerKWh, r.intensity, []string{"WATTMARK_CARBON_INTENSITY", "LLEM_CARBON_INTENSITY"}},
		{&resolved.PUE, r.pue, []string{"WATTMARK_DATACENTER_PUE", "LLEM_DATACENTER_PUE"}},
	} {
		chosen := optional{cmp.Or(rate.flag.value, *rate.value)}
		for _, name := range rate.variables {
			text := env.Getenv(name)
			if chosen.value != nil || text == "" {
				continue
			}
			if err := chosen.Set(text); err != nil {
				return resolved, fmt.Errorf("%s is not a number; write it like 1.25, or unset it", name)
			}
		}
		*rate.value = chosen.value
	}
	return resolved, meter.Measurement{Rates: resolved}.Check()
}
