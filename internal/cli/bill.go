package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/meter/bill"
	"github.com/wattmark/wattmark/internal/meter/bill/prom"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/table"
	"github.com/wattmark/wattmark/internal/view/page"
	"github.com/wattmark/wattmark/internal/view/report"
)

// billing is the flags of bill.
type billing struct {
	rates
	month, from, to, timezone string
	by, bases                 []string
	idle, scope               string
	rateFiles                 []string
	decimal                   decimalMark
	dateOrder                 string
	prometheus                prom.Options
	series                    string
	json, verbose             bool
	format, html              string
}

func billCommand(env Environment) *cobra.Command {
	var b billing
	cmd := &cobra.Command{
		Use:   "bill DIR… [--month MONTH] [--by KEYS] [flags]",
		Short: "Add up energy, cost and CO2 by model, tenant or namespace",
		Long: `Add up the periods that proxy and watch stored, found at any depth, into kWh, cost and CO2.

The rows add up to the total, which is of the time that was metered. A card that serves one
model is charged to it whole, idle included. A period that straddles an end of the bill is
divided by time, and the intervals allow for that.

With --prometheus, the bill is made from wattmark's series, or from those of dcgm-exporter and
of vLLM, SGLang or llama.cpp. Put a bearer token in WATTMARK_PROMETHEUS_TOKEN, or else set
WATTMARK_PROMETHEUS_USER and WATTMARK_PROMETHEUS_PASSWORD.`,
		Example: `  wattmark bill results --by model,tenant --price 0.30 --carbon-intensity 380
  wattmark bill results --by namespace --html bill.html`,
		RunE: func(cmd *cobra.Command, dirs []string) error { return b.run(cmd.Context(), env, dirs) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&b.by, "by", []string{"model"}, "the `keys` of the rows: any of model, tenant, namespace and replica")
	flags.StringVar(&b.month, "month", "", "the `month` to bill, such as 2026-12 (default: all that the folders hold)")
	flags.StringVar(&b.from, "from", "", "the `time` at which the bill begins, such as 2026-12-01 or 2026-12-01T09:30")
	flags.StringVar(&b.to, "to", "", "the `time` at which it ends; a date alone is that day's start, so the day is not billed")
	flags.StringVar(&b.timezone, "timezone", "UTC", "the `zone` of the month, and of times here and in --rates that name none, such as Europe/Berlin")
	flags.StringVar(&b.idle, "idle", string(bill.IdleApart), "the `rule` for a model's idle energy: apart from its tenants, or shared among them by their energy")
	flags.StringSliceVar(&b.bases, "basis", nil, "where meters differ, the `bases` to bill: measured, modelled or simulated")
	flags.StringVar(&b.scope, "scope", "", "where meters differ, the `scope` to bill: wall, or the devices inside")
	section(flags, "Prometheus", b.addPrometheus)
	b.register(flags)
	section(flags, "Cost and CO2", b.addRateFiles)
	section(flags, "Output", b.addOutput)
	return cmd
}

func (b *billing) addPrometheus(flags *pflag.FlagSet) {
	p := &b.prometheus
	flags.StringVar(&p.URL, "prometheus", "", "the `URL` of Prometheus, Thanos or Mimir, to bill from in place of folders")
	flags.StringVar(&b.series, "series", "", "the `series` to use: wattmark, or dcgm for dcgm-exporter's and the engines' (default: wattmark, if it has any)")
	flags.StringArrayVar(&p.Match, "match", nil, "read only the series that have this `LABEL=VALUE`, such as cluster=prod; repeatable")
	flags.StringVar(&p.CAFile, "prometheus-ca", "", "a PEM `file` of the authorities to trust for it")
	flags.StringVar(&p.Tenant, "prometheus-tenant", "", "the `name` to send as X-Scope-OrgID and Thanos-Tenant")
}

func (b *billing) addRateFiles(flags *pflag.FlagSet) {
	flags.StringArrayVar(&b.rateFiles, "rates", nil, "a CSV `file` with a row for each hour or other step: time, and price, carbon_intensity or both; a title may name a unit such as EUR/MWh, ct/kWh or lb/MWh; repeatable")
	flags.Var(&b.decimal, "decimal", decimalUsage)
	flags.StringVar(&b.dateOrder, "date-order", "", "the `order` of dates such as 01/02/2027: dmy or mdy")
}

func (b *billing) addOutput(flags *pflag.FlagSet) {
	flags.StringVar(&b.format, "format", "text", "the `format` on stdout: text, csv or json")
	flags.BoolVar(&b.json, "json", false, "the same as --format json")
	flags.StringVar(&b.html, "html", "", "also write one page, which works offline, to this `file`")
	flags.BoolVarP(&b.verbose, "verbose", "v", false, "list every row")
}

func (b *billing) run(ctx context.Context, env Environment, dirs []string) error {
	if err := b.checkOutput(); err != nil {
		return err
	}
	q, err := b.query(env)
	if err != nil {
		return err
	}
	made, err := b.gather(ctx, env, dirs, q)
	if ctx.Err() != nil {
		return exit{status: exitInterrupted}
	}
	if err != nil {
		return err
	}
	if err := b.print(env, made); err != nil {
		return outputError(err)
	}
	if b.html == "" {
		return nil
	}
	return failed(writePage(env, b.html, false, page.Bill(made)))
}

func (b *billing) gather(ctx context.Context, env Environment, dirs []string, q bill.Query) (*bill.Bill, error) {
	p := b.prometheus
	switch {
	case len(dirs) > 0 && p.URL != "":
		return nil, errors.New("folders cannot go with --prometheus, as both may hold the same energy; give one or the other")
	case p.URL != "":
		return b.fromPrometheus(ctx, env, q)
	case len(dirs) == 0:
		return nil, errors.New("give the folders that proxy or watch wrote, or --prometheus URL")
	case len(p.Match) > 0 || p.CAFile+p.Tenant+b.series != "":
		return nil, errors.New("--match, --series, --prometheus-ca and --prometheus-tenant have no effect on folders; leave them out")
	}
	return bill.FromFolders(ctx, dirs, q)
}

func (b *billing) fromPrometheus(ctx context.Context, env Environment, q bill.Query) (*bill.Bill, error) {
	if !slices.Contains([]string{"", prom.Own, prom.DCGM}, b.series) {
		return nil, fmt.Errorf("--series is %s; give wattmark or dcgm", notice.Quote(b.series))
	}
	if q.From.IsZero() {
		return nil, errors.New("a bill from Prometheus needs its time; give --month or --from")
	}
	q.To = cmp.Or(q.To, time.Now())
	b.prometheus.Getenv = env.Getenv
	client, err := prom.New(b.prometheus)
	if err != nil {
		return nil, err
	}
	made, err := client.Bill(ctx, b.series, q)
	_, unanswered := errors.AsType[prom.Unanswered](err)
	if unanswered {
		return nil, failed(err)
	}
	return made, err
}

func (b *billing) checkOutput() error {
	b.format = strings.ToLower(b.format)
	if !slices.Contains([]string{"text", "csv", "json"}, b.format) {
		return fmt.Errorf("--format is %s; give text, csv or json", notice.Quote(b.format))
	}
	if b.json && b.format == "csv" {
		return errors.New("--json cannot go with --format csv; give one of them")
	}
	if b.html == "" {
		return nil
	}
	return checkPagePath(b.html)
}

func (b *billing) query(env Environment) (q bill.Query, err error) {
	q = bill.Query{Idle: bill.IdleRule(strings.ToLower(b.idle)), Scope: strings.ToLower(b.scope)}
	for _, key := range trimmed(b.by) {
		q.By = append(q.By, bill.Key(strings.ToLower(key)))
	}
	for _, basis := range trimmed(b.bases) {
		q.Bases = append(q.Bases, sensor.Basis(strings.ToLower(basis)))
	}
	if len(q.By) == 0 {
		return q, errors.New("--by is empty; give any of model, tenant, namespace and replica")
	}
	if err := q.Check(); err != nil {
		return q, err
	}
	q.Zone, err = table.ParseZone(cmp.Or(b.timezone, "UTC"))
	if err != nil {
		return q, err
	}
	span, err := bill.ParseSpan(b.month, b.from, b.to, q.Zone, time.Now())
	if err != nil {
		return q, err
	}
	q.From = span.From
	q.To = span.To
	q.Tariff, err = b.tariff(env, q.Zone)
	return q, err
}

func (b *billing) tariff(env Environment, zone *time.Location) (t bill.Tariff, err error) {
	t.Flat, err = b.resolve(env, journal.Rates{})
	if err != nil {
		return t, err
	}
	locale := table.Locale{Decimal: table.Mark(b.decimal), DateOrder: strings.ToLower(b.dateOrder), Zone: zone}
	if !slices.Contains([]string{"", table.DayFirst, table.MonthFirst}, locale.DateOrder) {
		return t, fmt.Errorf("--date-order is %s; give dmy or mdy", notice.Quote(b.dateOrder))
	}
	for _, path := range b.rateFiles {
		if err := t.ReadRates(path, locale); err != nil {
			return t, err
		}
	}
	return t, nil
}

func (b *billing) print(env Environment, made *bill.Bill) error {
	switch {
	case b.json || b.format == "json":
		return store.EncodeJSON(env.Stdout, made)
	case b.format == "csv":
		if err := report.BillCSV(env.Stdout, made); err != nil {
			return err
		}
		return report.BillCautions(env.Stderr, made, env.style(env.Stderr, false))
	}
	return report.Bill(env.Stdout, made, env.style(env.Stdout, b.verbose))
}
