apiVersion: v2
name: wattmark
description: Meters the energy of the inference servers on each GPU node, by model
type: application
version: 0.1.0
# A Service's internalTrafficPolicy is stable from this release on.
kubeVersion: ">=1.26.0-0"
