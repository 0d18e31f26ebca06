package engine

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// This file finds the work that llama.cpp gives to the CPU, as it does with whatever does not fit on the cards.

var (
	noGPU = regexp.MustCompile(`no usable GPU|device_info:\n(.* - (BLAS|CPU) .*\n)+.* system_info`)
	// Builds from about b9180 print this only at the level that llamaEnv asks for, and until about b9400 not even then.
	offloaded = regexp.MustCompile(`offloaded (\d+)/(\d+) layers`)
	// A card's line in the plan that llama.cpp makes when the model does not fit as it is.
	fitted = regexp.MustCompile(`fit_impl: +- .*: +(\d+) layers(?: \( *(\d+) overflowing\))?`)
)

// llamaOnCPU is llama.cpp's OnCPU.
func llamaOnCPU(l Loaded) string {
	if noGPU.MatchString(l.Log) || word(l.Params["device"]) == "none" {
		return "llama.cpp uses no GPU"
	}
	if expertsOnCPU(l) {
		return "llama.cpp keeps some of the model's weights on the CPU"
	}
	onGPU, layers, known := layersOnGPU(l)
	if known && onGPU < layers {
		return fmt.Sprintf("llama.cpp has only %d of the model's %d layers on a GPU", onGPU, layers)
	}
	return ""
}

// expertsOnCPU finds the parts of layers that stay behind while the layers count as offloaded.
func expertsOnCPU(l Loaded) bool {
	layers, _ := strconv.Atoi(word(l.Params["n_cpu_moe"]))
	if layers > 0 || l.Params["cpu_moe"] == true || strings.Contains(word(l.Params["override_tensor"]), "=CPU") {
		return true
	}
	cards := fitted.FindAllStringSubmatch(l.Log, -1)
	if len(cards) == 0 {
		return false
	}
	// What overflows from an earlier card may land on the next.
	overflowing, _ := strconv.Atoi(cards[len(cards)-1][2])
	return overflowing > 0
}

func layersOnGPU(l Loaded) (onGPU, layers int, known bool) {
	// Earlier lines are of trial loads.
	loads := offloaded.FindAllStringSubmatch(l.Log, -1)
	if len(loads) > 0 {
		onGPU, _ = strconv.Atoi(loads[len(loads)-1][1])
		layers, _ = strconv.Atoi(loads[len(loads)-1][2])
		return onGPU, layers, true
	}
	layers = l.Blocks + 1 // it counts the output layer too
	for _, name := range []string{"n_gpu_layers", "gpu_layers"} {
		asked, err := strconv.Atoi(word(l.Params[name]))
		if err == nil && asked >= 0 {
			return asked, layers, true
		}
	}
	cards := fitted.FindAllStringSubmatch(l.Log, -1)
	for _, card := range cards {
		held, _ := strconv.Atoi(card[1])
		onGPU += held
	}
	return onGPU, layers, len(cards) > 0
}
