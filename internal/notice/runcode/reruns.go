package runcode

import "github.com/wattmark/wattmark/internal/notice"

// Of a folder that is run again.
const (
	// RerunWeights: The weights, an adapter or the model that answers are not those of the folder that was run again.
	RerunWeights notice.Code = "rerun_weights"

	// RerunPrompts: The dataset or prompt file has other prompts or answers than that of the folder that was run again.
	RerunPrompts notice.Code = "rerun_prompts"

	// RerunSoftware: The version of the engine, its image, Python, torch, the kernel, the driver or wattmark is
	// not that of the folder that was run again.
	RerunSoftware notice.Code = "rerun_software"

	// RerunHardware: The devices that count, or their power limits, are not those of the folder that was run again.
	RerunHardware notice.Code = "rerun_hardware"

	// RerunSettings: A setting or an experiment is not that of the folder that was run again: a flag, the
	// environment or a newer default has changed it.
	RerunSettings notice.Code = "rerun_settings"

	// RerunIncomplete: The folder that was run again lacks some of its settings, and defaults stand in.
	RerunIncomplete notice.Code = "rerun_incomplete"
)
