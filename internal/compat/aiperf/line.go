package aiperf

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

// This file turns AIPerf's flags into those that profile has from GenAI-Perf.

// A Line is what a command line says besides those.
type Line struct {
	Repeats
	// Quiet says to show no progress.
	Quiet bool

	// These are as they were given, or "".
	artifacts, prefix, level, endpointType string
	// ownFolder says that the line is one that AIPerf could run, so that it names the exports' folder.
	ownFolder bool
}

// given is the flags of a command line, by their main names.
type given map[string]any

func (g given) text(name string) string {
	text, _ := g[name].(string)
	return text
}

func (g given) list(name string) []string {
	list, _ := g[name].([]string)
	return list
}

func (g given) on(name string) bool { return g[name] == true }

func (g given) has(name string) bool { return g[name] != nil }

func (g given) add(name string, items ...string) { g[name] = append(g.list(name), items...) }

// Read rewrites in place the flags that a command was given, by their main names, so that none of
// the Options is left.
func Read(command string, flags map[string]any) (*Line, error) {
	g := given(flags)
	g.normalizeChoices()
	if err := g.check(command); err != nil {
		return nil, err
	}
	l := &Line{
		Quiet: g.text("ui-type") == "none", artifacts: g.text("artifact-dir"), prefix: g.text("profile-export-file"),
		level: g.text("export-level"), endpointType: g.text("endpoint-type"),
		ownFolder: g.has("endpoint-type") && !g.has("session-concurrency") && !strings.HasPrefix(g.text("input-file"), "payload:"),
	}
	for _, step := range []func(given) error{l.readRepeats, given.readHeaders, given.readTelemetry, given.readSchedule} {
		if err := step(g); err != nil {
			return nil, err
		}
	}
	g.splitModels()
	g.splitExtraInputs()
	g.readEndpoint()
	if g.on("auto-plot") {
		g["generate-plots"] = true
	}
	for _, o := range Options() {
		delete(g, o.Name)
	}
	return l, nil
}

// normalizeChoices spells as the table does the words that AIPerf takes in any case, and with dashes.
func (g given) normalizeChoices() {
	for name := range strings.FieldsSeq("endpoint-type custom-dataset-type arrival-pattern model-selection-strategy url-strategy export-level ui-type") {
		word := g.text(name)
		if strings.Contains(word, "-") || name == "export-level" || name == "ui-type" {
			word = strings.ReplaceAll(strings.ToLower(word), "-", "_")
		}
		if word != "" {
			g[name] = word
		}
	}
}

func (g given) check(command string) error {
	for _, o := range Options() {
		switch {
		case !g.has(o.Name):
		case o.ofProfile && command != "profile":
			return fmt.Errorf("--%s is AIPerf's, and only profile takes it; to repeat the points of a sweep, give --cycles", o.Name)
		case o.only != "" && !strings.EqualFold(g.text(o.Name), o.only):
			return refusal(fmt.Sprintf("--%s %.40s", o.Name, g.text(o.Name)), "give "+o.only)
		}
	}
	if err := refuseValues(g); err != nil {
		return err
	}
	switch {
	case !slices.Contains([]string{"", "summary", "records"}, g.text("export-level")):
		return fmt.Errorf("--export-level is %.40q; give summary or records", g.text("export-level"))
	case !slices.Contains([]string{"", "dashboard", "simple", "none"}, g.text("ui-type")):
		return fmt.Errorf("--ui-type is %.40q; give dashboard, simple or none", g.text("ui-type"))
	}
	return nil
}

// readHeaders quotes no value in an error, as any may be a secret.
func (g given) readHeaders() error {
	var lines []string
	for i, entry := range g.list("header") {
		if !strings.HasPrefix(strings.TrimSpace(entry), "{") {
			lines = append(lines, entry)
			continue
		}
		var object map[string]string
		if json.Unmarshal([]byte(entry), &object) != nil {
			return fmt.Errorf(`--header number %d is not a JSON object of texts; write it like '{"Name": "value"}', or as 'Name: value'`, i+1)
		}
		for _, name := range slices.Sorted(maps.Keys(object)) {
			lines = append(lines, name+": "+object[name])
		}
	}
	// The word after the flag would be masked as a key, so each message ends with the flag.
	for _, key := range slices.Compact(g.list("api-key")) {
		headers := http.Header{}
		switch {
		case spec.Authorize(headers, key) != nil:
			return errors.New("a key holds a line break or a control character; give the key alone to --api-key")
		case len(headers) == 0: // a script's variable was empty
		case slices.ContainsFunc(lines, isAuthorization):
			return errors.New("two credentials are given; keep one Authorization header, or one --api-key")
		default:
			lines = append(lines, "Authorization: "+headers.Get("Authorization"))
		}
	}
	if lines != nil {
		g["header"] = lines
	}
	return nil
}

func isAuthorization(line string) bool {
	name, _, _ := strings.Cut(line, ":")
	return strings.EqualFold(strings.TrimSpace(name), "Authorization")
}

func (g given) readTelemetry() error {
	if g.on("no-gpu-telemetry") {
		if g.has("gpu-telemetry") || g.has("sensor") || g.has("server-metrics-urls") {
			return errors.New("--no-gpu-telemetry has no sensor read, and another flag names one; keep one of them")
		}
		g.add("sensor", "none")
	}
	sensors := map[string]string{"pynvml": "nvml", "amdsmi": "amd"}
	for i, item := range g.list("gpu-telemetry") {
		word := strings.ToLower(item)
		g["verbose"] = true
		switch {
		case word == "dashboard":
		case sensors[word] != "":
			g.add("sensor", sensors[word])
		case strings.HasSuffix(word, ".csv"):
			return refusal("--gpu-telemetry with a file of metrics", "drop the file")
		case strings.Contains(item, ":"):
			g.add("server-metrics-urls", item)
		default:
			return fmt.Errorf("--gpu-telemetry number %d is not known; give pynvml, amdsmi, dashboard, or an exporter's HOST:PORT", i+1)
		}
	}
	return nil
}

// readSchedule paces a trace that is not to be sent at its own times.
func (g given) readSchedule() error {
	if !g.on("no-fixed-schedule") {
		return nil
	}
	if g.on("fixed-schedule") {
		return errors.New("--fixed-schedule and --no-fixed-schedule are both given; keep one")
	}
	if !g.has("concurrency") && !g.has("request-rate") && !g.has("session-concurrency") {
		g["concurrency"] = 1
	}
	return nil
}

// These match AIPerf's lists with commas, and not a name or a value that merely has one.
var (
	modelList = regexp.MustCompile(`^[\w./:@+-]+(, ?[\w./:@+-]+)+$`)
	fieldList = regexp.MustCompile(`^\w+:[^,{\["]+(, ?[A-Za-z_]\w*:[^,{\["]+)+$`)
)

func (g given) splitModels() { g.splitAtCommas("model", modelList) }

func (g given) splitExtraInputs() { g.splitAtCommas("extra-inputs", fieldList) }

func (g given) splitAtCommas(name string, list *regexp.Regexp) {
	entries := g.list(name)
	delete(g, name)
	for _, entry := range entries {
		if list.MatchString(entry) {
			g.add(name, strings.Split(entry, ",")...)
		} else {
			g.add(name, entry)
		}
	}
}

// readEndpoint has the requests take the form that AIPerf's flags ask for.
func (g given) readEndpoint() {
	switch strings.ToLower(g.text("endpoint-type")) {
	case "nim_rankings":
		g["endpoint-type"] = "rankings"
	case "hf_tei_rankings":
		g["endpoint-type"] = "rankings"
		g.add("extra-inputs", "rankings:tei")
	case "nim_embeddings":
		g["endpoint-type"] = "nvclip"
	case "chat", "multimodal", "vision":
		isChosen := slices.ContainsFunc(g.list("extra-inputs"), func(field string) bool { return strings.Contains(field, "max_completion_tokens") })
		if g.on("use-legacy-max-tokens") && !isChosen {
			g.add("extra-inputs", "max_completion_tokens:null")
		}
	}
	// AIPerf's stand-in for a model's tokenizer. The server's own count is nearer the truth.
	if g.text("tokenizer") == "builtin" {
		if _, err := os.Stat("builtin"); err != nil {
			delete(g, "tokenizer")
		}
	}
}
