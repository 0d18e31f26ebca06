base: experiment.yaml
