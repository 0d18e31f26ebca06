{{- if not .Values.tokenSecret }}
{{- $existing := lookup "v1" "Secret" .Release.Namespace (include "wattmark.name" .) -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "wattmark.metadata" . | nindent 2 }}
data:
  token: {{ dig "data" "token" (randAlphaNum 40 | b64enc) $existing }}
{{- end }}
