# It has no address of its own, since each pod's figures are of its node alone.
apiVersion: v1
kind: Service
metadata:
  {{- include "wattmark.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "wattmark.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.port }}, targetPort: http}
{{- $enabled := toString .Values.serviceMonitor.enabled }}
{{- $hasOperator := .Capabilities.APIVersions.Has "monitoring.coreos.com/v1/ServiceMonitor" }}
{{- if or (eq $enabled "true") (and (eq $enabled "auto") $hasOperator) }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "wattmark.metadata" . | nindent 2 }}
    {{- range $label, $value := .Values.serviceMonitor.labels }}
    {{ quote $label }}: {{ quote $value }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "wattmark.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /wattmark/metrics
      interval: {{ .Values.serviceMonitor.interval }}
      authorization:
        credentials: {name: {{ include "wattmark.tokenSecret" . }}, key: token}
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
{{- end }}
