serving_mode: offline
engine: sim
task: {max_output_tokens: 8, dataset: {n_prompts: 4}}
measurement: {baseline: {enabled: false}}
offline: {warmup: {enabled: false}}
study_execution: {experiment_gap_seconds: 0, cycle_gap_seconds: 0}
