# Required: an image built from wattmark's Dockerfile, with its tag.
image: ""
imagePullSecrets: []

# Each pod reads the GPU exporter of its own node. The chart puts a Service for that in the
# exporter's namespace, as the exporter's own may lead to any node. These are the GPU Operator's.
exporter:
  namespace: gpu-operator
  selector: app=nvidia-dcgm-exporter
  port: 9400
  # In place of that Service, such as http://$(NODE_IP):9400/metrics for an exporter on a host port.
  url: ""

# The pods to meter, as a label selector. Empty means all those that have a GPU.
podSelector: ""

# More flags of `wattmark watch`, in which $(NODE_NAME) and $(NODE_IP) are filled in. For example:
# [--price=0.2, --meter=https://$(NODE_NAME)-bmc]
args: []
# More variables and files, such as a Redfish account from a Secret, and its CA file.
env: []
volumes: []
volumeMounts: []

# A Secret whose key "token" guards every route but those of health. Empty makes one with a random
# token, which upgrades keep. Name your own if you deploy through `helm template`.
tokenSecret: ""

port: 9410

# The folder on each node for the periods' results. A restarted pod resumes its counts from it.
hostPath: /var/lib/wattmark

serviceMonitor:
  # true, false, or auto: if the cluster has the Prometheus Operator.
  enabled: auto
  interval: 30s
  # Those by which your Prometheus chooses its monitors, such as {release: prometheus}.
  labels: {}

# Empty means the nodes that the GPU Operator has labelled nvidia.com/gpu.present.
nodeSelector: {}
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  - {key: amd.com/gpu, operator: Exists, effect: NoSchedule}
priorityClassName: ""
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 1Gi}
