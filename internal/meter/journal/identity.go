package journal

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// This file says whether two runs measured the same thing. What either does not know is no
// evidence of a change, so that runs stored without it can still be added to.

// WeightsDiffer compares two values of Setup.Weights. Those of different kinds say nothing of each other.
func WeightsDiffer(a, b string) bool {
	kind, _, _ := strings.Cut(a, ":")
	return a != "" && a != b && strings.HasPrefix(b, kind+":")
}

// WeightsChange says how the later run's weights differ, or is "".
func (s Setup) WeightsChange(later Setup) string {
	// Which of a commit's copies of the weights is digested depends on what the cache holds.
	sameCommit := s.ModelCommit != "" && s.ModelCommit == later.ModelCommit
	if sameCommit || !WeightsDiffer(s.Weights, later.Weights) {
		return ""
	}
	return fmt.Sprintf("the weights of %s were %s and are now %s", s.Model, s.Weights, later.Weights)
}

// ExtraWeightsChange says which of the paths that both runs loaded has other weights in the later, or is "".
func (s Setup) ExtraWeightsChange(later Setup) string {
	return firstChange("the weights of %s were %s and are now %s", s.ExtraWeights, later.ExtraWeights)
}

// RepliesChange says which of the models that both runs asked for was answered by another in the later, or is "".
func (s Setup) RepliesChange(later Setup) string {
	return firstChange("the replies for %s named the model %s and now name %s", s.RepliedModels, later.RepliedModels)
}

// firstChange formats the first key whose values differ, and those values.
func firstChange(format string, earlier, later map[string]string) string {
	for _, key := range slices.Sorted(maps.Keys(earlier)) {
		if knownToDiffer(earlier[key], later[key]) {
			return fmt.Sprintf(format, key, earlier[key], later[key])
		}
	}
	return ""
}

// EngineChange says how the later run's build of the engine differs, or is "".
func (s Setup) EngineChange(later Setup) string {
	switch {
	case knownToDiffer(s.EngineVersion, later.EngineVersion):
		return fmt.Sprintf("the engine's version was %s and is now %s", s.EngineVersion, later.EngineVersion)
	case knownToDiffer(s.ImageDigest, later.ImageDigest):
		return fmt.Sprintf("the image %s was %s and is now %s", s.Image, s.ImageDigest, later.ImageDigest)
	}
	return ""
}

// PromptsChange says how the later run's prompt file differs, or is "".
func (s Setup) PromptsChange(later Setup) string {
	if !knownToDiffer(s.datasetContent(), later.datasetContent()) {
		return ""
	}
	return fmt.Sprintf("the prompts were %s and are now %s", s.Dataset, later.Dataset)
}

// datasetContent leaves out the path, which may differ between hosts.
func (s Setup) datasetContent() string { return s.Dataset[strings.LastIndex(s.Dataset, "@")+1:] }

func knownToDiffer(a, b string) bool { return a != "" && b != "" && a != b }
