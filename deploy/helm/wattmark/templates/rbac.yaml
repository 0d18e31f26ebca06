{{- $role := printf "%s-%s" .Release.Namespace (include "wattmark.name" .) | quote -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "wattmark.metadata" . | nindent 2 }}
---
# To find the servers on a node, in any namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $role }}}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ $role }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "wattmark.name" . }}, namespace: {{ quote .Release.Namespace }}}
