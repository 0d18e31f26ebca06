base: experiment.yaml
cluster: {slurm: {partition: gpu}}
