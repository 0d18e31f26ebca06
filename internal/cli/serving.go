package cli

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/view/report"
)

// serving is the flags of a command that meters for weeks, and how it speaks and ends.
type serving struct {
	measuring
	service spec.Service
	saying  sync.Mutex
}

// register adds them all, with the sensors'. listen is the command's usual address.
func (s *serving) register(flags *pflag.FlagSet, listen string) {
	s.service.Roll = time.Hour
	flags.StringVar(&s.service.Listen, "listen", listen, "the `address` to serve on; port 0 takes a free one")
	flags.IntVar(&s.service.MaxLabels, "max-labels", 100, "the most models, and tenants, that the metrics tell apart")
	flags.Var((*seconds)(&s.service.Roll), "roll", "begin a new result folder at each multiple of this on the clock, in UTC")
	flags.Var((*seconds)(&s.service.Keep), "keep", "remove result folders older than this, such as 30d (default: keep all)")
	s.sensing.register(flags)
	s.measuring.register(flags, defaultBaseline)
}

// settings is the flags' values, not yet checked.
func (s *serving) settings() spec.Service {
	settings := s.service
	settings.ResultsDir = s.output
	settings.Baseline = time.Duration(s.baseline)
	return settings
}

func (s *serving) token(env Environment) string { return env.Getenv("WATTMARK_PROXY_TOKEN") }

// logs returns what is told of trouble, and of the rest. Each line begins with its time.
func (s *serving) logs(env Environment) (log, progress func(string)) {
	log = func(line string) { s.say(env.Stderr, time.Now().UTC().Format(time.RFC3339)+" "+line) }
	if s.quiet {
		return log, func(string) {}
	}
	return log, log
}

// announce prints a line that scripts wait for.
func (s *serving) announce(env Environment, format string, args ...any) {
	out := env.Stdout
	if s.json {
		out = env.Stderr
	}
	s.say(out, fmt.Sprintf(format, args...))
}

func (s *serving) say(out io.Writer, line string) {
	s.saying.Lock()
	defer s.saying.Unlock()
	fmt.Fprintln(out, report.Printable(line))
}

// showLast ends with the last period's result.
func (s *serving) showLast(env Environment, res *result.Result) error {
	if res == nil {
		return failed(errors.New("no result could be written"))
	}
	return failed(s.show(env, env.Stdout, res, func(out io.Writer, style report.Style) error { return report.Summary(out, res, style) }))
}
