{{/* This leaves room for a suffix within the 63 characters of a Service's name. */}}
{{- define "wattmark.name" -}}
{{- $name := ternary .Release.Name (printf "%s-wattmark" .Release.Name) (contains "wattmark" .Release.Name) -}}
{{- $name | trunc 54 | trimSuffix "-" -}}
{{- end }}

{{- define "wattmark.selector" -}}
app.kubernetes.io/name: wattmark
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "wattmark.metadata" -}}
name: {{ include "wattmark.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "wattmark.selector" . | nindent 2 }}
{{- end }}

{{- define "wattmark.tokenSecret" -}}
{{- .Values.tokenSecret | default (include "wattmark.name" .) | quote -}}
{{- end }}
