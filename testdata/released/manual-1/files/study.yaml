base: experiment.yaml
sweep: {offline.concurrency: [2, 4]}
study_execution: {n_cycles: 1}
