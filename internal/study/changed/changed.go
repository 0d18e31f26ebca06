// Package changed says whether two runs measured the same thing. What either does not know is no
// evidence of a change, so that runs stored without it can still be added to.
package changed

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

// Weights says how the later run's weights differ, or is "".
func Weights(earlier, later journal.Setup) string {
	// Which of a commit's copies of the weights is digested depends on what the cache holds.
	sameCommit := earlier.ModelCommit != "" && earlier.ModelCommit == later.ModelCommit
	if sameCommit || !journal.WeightsDiffer(earlier.Weights, later.Weights) {
		return ""
	}
	return fmt.Sprintf("the weights of %s were %s and are now %s", earlier.Model, earlier.Weights, later.Weights)
}

// ExtraWeights says which of the paths that both runs loaded has other weights in the later, or is "".
func ExtraWeights(earlier, later journal.Setup) string {
	return firstChange("the weights of %s were %s and are now %s", earlier.ExtraWeights, later.ExtraWeights)
}

// Replies says which of the models that both runs asked for was answered by another in the later, or is "".
func Replies(earlier, later journal.Setup) string {
	return firstChange("the replies for %s named the model %s and now name %s", earlier.RepliedModels, later.RepliedModels)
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

// Engine says how the later run's build of the engine differs, or is "".
func Engine(earlier, later journal.Setup) string {
	switch {
	case knownToDiffer(earlier.EngineVersion, later.EngineVersion):
		return fmt.Sprintf("the engine's version was %s and is now %s", earlier.EngineVersion, later.EngineVersion)
	case knownToDiffer(earlier.ImageDigest, later.ImageDigest):
		return fmt.Sprintf("the image %s was %s and is now %s", earlier.Image, earlier.ImageDigest, later.ImageDigest)
	}
	return ""
}

// Prompts says how the later run's prompt file or its answers differ, or is "".
func Prompts(earlier, later journal.Setup) string {
	switch {
	case knownToDiffer(datasetContent(earlier), datasetContent(later)):
		return fmt.Sprintf("the prompts were %s and are now %s", earlier.Dataset, later.Dataset)
	case knownToDiffer(earlier.Answers, later.Answers):
		return fmt.Sprintf("the answers in %s were %s and are now %s", later.Dataset, earlier.Answers, later.Answers)
	}
	return ""
}

// datasetContent leaves out the path, which may differ between hosts.
func datasetContent(setup journal.Setup) string {
	return setup.Dataset[strings.LastIndex(setup.Dataset, "@")+1:]
}

func knownToDiffer(a, b string) bool { return a != "" && b != "" && a != b }
