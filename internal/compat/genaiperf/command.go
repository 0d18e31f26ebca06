package genaiperf

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// The defaults of the options that say where the exports go.
const (
	DefaultArtifacts  = "artifacts"
	DefaultExportFile = "profile_export.json"
)

// A Command is a profile or an analyze, as flags and a config file give it.
type Command struct {
	// Name is profile, analyze or config, as the exports show it.
	Name string
	// PassedOn is perf_analyzer's arguments.
	PassedOn []string

	settings spec.Settings
	// options is what is no setting of an experiment, such as the sweep, by the name of its flag.
	options spec.Settings
	// file is the config file, or "", and sweptAt the places of its sweeps, by their types.
	file    string
	sweptAt map[string]string
}

// NewCommand returns one with nothing given.
func NewCommand(name string) *Command {
	return &Command{Name: name, settings: spec.Settings{}, options: spec.Settings{}, sweptAt: map[string]string{}}
}

// settingFlag finds the flag of a setting.
func settingFlag(name string) (spec.Flag, bool) {
	flags := spec.Profile.Flags()
	at := slices.IndexFunc(flags, func(f spec.Flag) bool { return f.Name == name })
	if at < 0 {
		return spec.Flag{}, false
	}
	return flags[at], true
}

// give records a value under the flag that GenAI-Perf has for it.
func (c *Command) give(flag string, s spec.Setting) {
	f, isSetting := settingFlag(flag)
	if isSetting && f.Sets != nil && s.Value == false { // a switch that is turned off gives nothing
		return
	}
	if !isSetting || f.Blank && s.Value == "" {
		c.options[flag] = s
		return
	}
	key := f.KeyFor(s.Value)
	s.Value = f.Value(s.Value)
	c.settings[key] = s
}

func (c *Command) drop(flag string) {
	delete(c.options, flag)
	if f, isSetting := settingFlag(flag); isSetting {
		delete(c.settings, f.Key)
	}
}

// SetFlags lays the flags that were given, by name, over the config file. A flag also
// replaces the file's alternatives to it.
func (c *Command) SetFlags(flags map[string]any) {
	alternatives := [][]string{
		{"concurrency", "request-rate", "fixed-schedule", "session-concurrency"},
		{"request-count", "measurement-interval", "benchmark-duration"},
		{"sweep-range", "sweep-list"},
	}
	for flag := range flags {
		c.drop(flag)
		for _, group := range alternatives {
			if slices.Contains(group, flag) {
				for _, alternative := range group {
					c.drop(alternative)
				}
			}
		}
	}
	for flag, value := range flags {
		c.give(flag, spec.ByFlag(flag, value))
	}
}

// option is the value of an option, or else the fallback.
func option[T any](c *Command, flag string, fallback T) T {
	if value, given := c.options[flag].Value.(T); given {
		return value
	}
	return fallback
}

// Artifacts is the folder under which the exports go.
func (c *Command) Artifacts() string { return option(c, "artifact-dir", DefaultArtifacts) }

// ExportFile is the name that the exports are called after.
func (c *Command) ExportFile() string { return option(c, "profile-export-file", DefaultExportFile) }

// Plots reports whether a page is to be written.
func (c *Command) Plots() bool { return option(c, "generate-plots", false) }

// Verbose reports whether the summary is to list each device.
func (c *Command) Verbose() bool { return option(c, "verbose", false) }

// TypeAssumed reports whether nothing says what API the server has.
func (c *Command) TypeAssumed() bool {
	_, hasType := c.settings["endpoint.type"]
	_, hasBackend := c.settings["endpoint.backend"]
	return !hasType && !hasBackend
}

// Experiment is what a profile runs.
func (c *Command) Experiment(getenv func(string) string) (spec.Experiment, error) {
	for _, flag := range slices.Sorted(maps.Keys(c.options)) {
		if c.options[flag].IsFlag() && slices.Contains(sweepFlags(), flag) {
			return spec.Experiment{}, fmt.Errorf("--%s is for a sweep, and %s has none; add one under analyze, or use wattmark analyze", flag, c.file)
		}
	}
	return c.resolve(c.settings, getenv)
}

func (c *Command) resolve(settings spec.Settings, getenv func(string) string) (spec.Experiment, error) {
	var keys map[string]string
	if c.file != "" {
		keys = fileKeysBySetting()
		if _, named := settings["task.models"]; !named {
			return spec.Experiment{}, fmt.Errorf("%s names no model; add model_names: NAME", c.file)
		}
	}
	cfg, err := settings.Profile(keys, getenv)
	if err != nil {
		return cfg, err
	}
	if len(c.PassedOn) > 0 {
		cfg.Notes.Add(runcode.SettingsUnused, "perf_analyzer's arguments after -- change nothing in wattmark.")
	}
	return cfg, c.checkOptions(cfg.Endpoint.Type)
}

func (c *Command) checkOptions(endpointType string) error {
	service := option(c, "service-kind", "")
	serviceFits := service == "" || service == "triton" || service == "openai" && endpointType != "kserve"
	exportFile := c.options["profile-export-file"]
	switch {
	case !serviceFits:
		return fmt.Errorf("--service-kind %q cannot be honoured with --endpoint-type %s; drop it, and give the type alone, such as chat", service, endpointType)
	case c.Artifacts() == "":
		return errors.New("--artifact-dir is empty; give the folder that GenAI-Perf's exports go under")
	case c.ExportFile() != filepath.Base(c.ExportFile()):
		return exportFile.Errorf("%s takes a name with no folder; give the folder with %s", exportFile.Name, c.nameOf("artifact-dir"))
	}
	return nil
}

// nameOf is a flag, or its key for the user of a config file.
func (c *Command) nameOf(flag string) string {
	for _, s := range fileKeys() {
		if c.file != "" && s.flag == flag && !c.options[flag].IsFlag() {
			return s.key
		}
	}
	return "--" + flag
}

// CheckArtifacts finds before a run whether its exports could be written.
func (c *Command) CheckArtifacts() error {
	if err := checkFolder(c.Artifacts()); err != nil {
		return c.options["artifact-dir"].Errorf("GenAI-Perf's exports cannot be written under %s (%w); choose another %s", c.Artifacts(), err, c.nameOf("artifact-dir"))
	}
	return nil
}
