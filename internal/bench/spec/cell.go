package spec

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
)

// This file gives a cell its identity. Stored studies are resumed by it, so it must not change.

// ofCell reports whether a key bears on what an experiment measures.
func ofCell(path string) bool {
	return !OfStudy(path) && path != "label" && !strings.HasPrefix(path, "study_execution.") && !strings.HasPrefix(path, "output.")
}

// cell keeps of the settings only those that were read.
func (r *resolver) cell(settings Settings) Cell {
	r.settle("engine", Setting{Value: r.Engine})
	r.settle("serving_mode", Setting{Value: r.ServingMode})
	if r.Quality.KeepReplies { // whichever score implies it, the prompts go without tags
		settings[keepReplies] = Setting{Value: true, Place: settings[keepReplies].Place}
		r.settle(keepReplies, settings[keepReplies])
	}
	// What the environment chose is part of the design, and a cluster's nodes may lack it.
	for section, prefix := range map[string]string{"runners.": "RUNNER_", "images.": "IMAGE_"} {
		variable := prefix + strings.ToUpper(r.Engine)
		value := r.variable(variable)
		if value != "" {
			s := Setting{Value: value, Place: "LLEM_" + variable}
			settings[section+r.Engine] = s
			r.settle(section+r.Engine, s)
		}
	}
	maps.DeleteFunc(settings, func(path string, _ Setting) bool { return !r.used[path] && path != "study_name" })
	delete(settings, "study_execution.wall_clock_timeout_hours") // it is the study's
	id := r.cellID()
	delete(r.given, r.derived) // it is no factor of the design
	return Cell{ID: id, Engine: r.Engine, Label: r.text("label"), Settings: settings, Config: r.given.document(r.bears).WithoutPrompts()}
}

// settle takes a setting as given and read.
func (r *resolver) settle(path string, s Setting) {
	r.given[path] = s
	r.used[path] = true
}

// bears reports whether a setting bears on what this experiment measures.
func (r *resolver) bears(path string) bool { return r.used[path] && ofCell(path) }

func (r *resolver) cellID() string {
	l := r.Launch.essential()
	params := r.Engine + ".engine_params"
	sampling := r.Engine + ".sampling_params"
	essential := r.given.With()
	essential[params] = Setting{Value: l.Params}
	essential[sampling] = Setting{Value: l.Sampling}
	counts := func(path string) bool {
		option, isOption := strings.CutPrefix(path, r.Engine+".llem_execution.")
		switch {
		case isOption && l.Execution[option] == nil:
			return false
		case path == "sampling_preset", path == "passthrough_kwargs": // they are among the arguments by now
			return false
		case !r.bears(path) && path != params && path != sampling:
			return false
		}
		value := Text(essential[path].Value)
		return value != "{}" && value != Text(r.fallback(path))
	}
	identity, _ := json.Marshal(essential.document(counts)) // YAML's values are all JSON's too
	return fmt.Sprintf("%s-%.5x", r.Engine, sha256.Sum256(identity))
}

// essential is l without the settings that others make void.
func (l Launch) essential() Launch {
	l.Params = maps.Clone(l.Params)
	l.Sampling = maps.Clone(l.Sampling)
	l.Execution = maps.Clone(l.Execution)
	maps.DeleteFunc(l.Params, func(_ string, v any) bool { return v == nil })
	temperature, hasTemperature := Number(l.Sampling["temperature"])
	if hasTemperature && temperature == 0 || l.Sampling["do_sample"] == false {
		// The likeliest token is taken, whatever would have narrowed the choice.
		for name := range strings.FieldsSeq("top_p top_k min_p typical_p do_sample") {
			delete(l.Sampling, name)
		}
		l.Sampling["temperature"] = 0
	}
	for prefix, toggle := range map[string]string{"torch_compile": "torch_compile", "autocast": "autocast_enabled"} {
		if l.Execution[toggle] != true {
			maps.DeleteFunc(l.Execution, func(name string, _ any) bool { return strings.HasPrefix(name, prefix) })
		}
	}
	return l
}

// essence is the same for experiments that differ only in settings which change nothing.
func (e Experiment) essence() [sha256.Size]byte {
	e.Launch = e.Launch.essential()
	e.Limits = Limits{}
	beams, given := Number(e.Launch.Params["num_beams"])
	if given && beams == 1 {
		delete(e.Launch.Params, "early_stopping")
		delete(e.Launch.Params, "length_penalty")
	}
	encoded, _ := json.Marshal(e) // YAML's values are all JSON's too
	return sha256.Sum256(encoded)
}
