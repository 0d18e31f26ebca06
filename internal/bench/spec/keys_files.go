package spec

import "github.com/wattmark/wattmark/internal/bench/workload"

// This file is the settings that say how an input file is read.

const (
	fileFormat   = "task.dataset.format"
	fileSampling = "task.dataset.sampling"
	blockTokens  = "task.dataset.block_tokens"
	timeUnit     = "task.dataset.time_unit"
)

func fileKeys() []key {
	formats := []string{workload.SingleTurn, workload.MultiTurn, workload.RandomPool, workload.MooncakeTrace, workload.BailianTrace, workload.BurstGPTTrace}
	return []key{
		choice(fileFormat, "The `type` of {task.dataset.input_file}, as AIPerf names it: single_turn; multi_turn, whose conversations are held, as ShareGPT's are; "+
			"random_pool, which draws one line from each of a folder's files; or mooncake_trace, bailian_trace or burst_gpt_trace", formats...).unset().
			flag(promptFlags, "--custom-dataset-type").
			fills(func(d *draft) any { return &d.Workload.Layout.Format }),
		choice(fileSampling, "The `order` in which the prompts of {task.dataset.input_file} are taken: sequential, shuffle, or random, which is a random_pool's",
			workload.Sequential, workload.Shuffled, workload.Random).unset().
			flag(promptFlags, "--dataset-sampling-strategy").
			fills(func(d *draft) any { return &d.Workload.Layout.Sampling }),
		count(blockTokens, "The `tokens` that each of a trace's hash_ids stands for; without it, 512, or the one power of two that fits every line", nil, 1, maxTokens).
			flag(promptFlags, "--isl-block-size --prompt-input-tokens-block-size --synthetic-input-tokens-block-size").
			fills(func(d *draft) any { return &d.Workload.Layout.BlockTokens }),
		choice(timeUnit, "The `unit` of a trace's timestamps and delays where their names give none: s or ms", "s", "ms").unset().
			flag(promptFlags, "--trace-time-unit").
			fills(func(d *draft) any { return &d.Workload.Layout.TimeUnit }),
	}
}
