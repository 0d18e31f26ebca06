{{- if not .Values.exporter.url -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "wattmark.name" . }}-exporter
  namespace: {{ quote .Values.exporter.namespace }}
spec:
  internalTrafficPolicy: Local
  selector:
    {{- range splitList "," .Values.exporter.selector }}
    {{- $pair := splitList "=" . }}
    {{- if ne (len $pair) 2 }}{{ fail "write exporter.selector as LABEL=VALUE, with commas between several" }}{{ end }}
    {{ first $pair | trim | quote }}: {{ last $pair | trim | quote }}
    {{- end }}
  ports:
    - port: {{ .Values.exporter.port }}
{{- end }}
