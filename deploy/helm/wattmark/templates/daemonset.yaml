{{- $name := include "wattmark.name" . }}
{{- $exporter := printf "http://%s-exporter.%s.svc:%v/metrics" $name .Values.exporter.namespace .Values.exporter.port -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "wattmark.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "wattmark.selector" . | nindent 6 }}
  updateStrategy:
    # Two pods on one node would count its cards twice.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 25%}
  template:
    metadata:
      labels:
        {{- include "wattmark.selector" . | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      nodeSelector: {{ .Values.nodeSelector | default (dict "nvidia.com/gpu.present" "true") | toJson }}
      tolerations: {{ toJson .Values.tolerations }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      # Kubernetes would otherwise set WATTMARK_… variables, after the Services' names.
      enableServiceLinks: false
      # The last period waits for the exporter's next refresh.
      terminationGracePeriodSeconds: 90
      containers:
        - name: watch
          image: {{ required "set image to one built from wattmark's Dockerfile" .Values.image | quote }}
          args:
            - watch
            - --kubernetes-node=$(NODE_NAME)
            {{- with .Values.podSelector }}
            - {{ printf "--kubernetes-selector=%s" . | quote }}
            {{- end }}
            - {{ printf "--server-metrics-urls=%s" (.Values.exporter.url | default $exporter) | quote }}
            - --listen=0.0.0.0:{{ .Values.port }}
            - --output=/var/lib/wattmark
            {{- range .Values.args }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: NODE_IP
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
            - name: WATTMARK_PROXY_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ include "wattmark.tokenSecret" . }}, key: token}
            - {name: WATTMARK_CACHE, value: /tmp/cache}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: http, containerPort: {{ .Values.port }}}
          startupProbe:
            httpGet: {path: /wattmark/healthz, port: http}
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /wattmark/healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /wattmark/readyz, port: http}
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          # The user is root, who owns a hostPath, but has none of root's powers.
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: results, mountPath: /var/lib/wattmark}
            - {name: tmp, mountPath: /tmp}
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: results
          hostPath: {path: {{ quote .Values.hostPath }}, type: DirectoryOrCreate}
        - {name: tmp, emptyDir: {}}
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}
