{{- /* A Job with rights that last only while it runs. */}}
{{- define "noderoll.hook" }}
{{- $name := print "noderoll-" .name }}
{{- $metadata := include "noderoll.metadata" (list .root .name) | fromYaml }}
{{- $_ := set $metadata "annotations" (dict "helm.sh/hook" .when "helm.sh/hook-weight" "-1" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded") }}
{{- $roleMetadata := eq .role "Role" | ternary $metadata (omit $metadata "namespace") }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- toYaml $metadata | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .role }}
metadata: {{- toYaml $roleMetadata | nindent 2 }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .role }}Binding
metadata: {{- toYaml $roleMetadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .role }}, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .root.Release.Namespace }}}]
---
{{- $_ := set $metadata.annotations "helm.sh/hook-weight" "0" }}
{{- $_ := set $metadata.annotations "helm.sh/hook-output-log-policy" "hook-failed" }}
apiVersion: batch/v1
kind: Job
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  backoffLimit: {{ .retries }}
  # Under kubectl apply nothing else removes it, and a Job cannot be changed.
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      # A mesh's sidecar could keep the Job from ever ending, and it speaks only to the API server.
      labels: {{- include "noderoll.labels" (list .root .name) | nindent 8 }}
        sidecar.istio.io/inject: "false"
      annotations: {linkerd.io/inject: disabled}
    spec:
      {{- include "noderoll.pod" .root | nindent 6 }}
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      containers:
        - name: {{ .name }}
          {{- include "noderoll.container" .root | nindent 10 }}
          command: {{ toJson .command }}
          resources: {requests: {cpu: 10m, memory: 32Mi}, limits: {memory: 512Mi}}
{{- end }}

{{- /* Passwords made in a template would change at each render wherever lookup finds nothing, as under Argo CD. */}}
{{- if not .Values.externalNATS.url }}
{{ include "noderoll.hook" (dict "root" . "name" "passwords" "when" "pre-install,pre-upgrade" "retries" 3 "role" "Role"
  "command" (concat (list "noderoll-passwords" .Release.Namespace "noderoll-nats" "route") (keys .Values.services | sortAlpha))
  "rules" (list (dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "create")))) }}
{{- end }}

{{- if .Values.uninstall.check }}
{{ include "noderoll.hook" (dict "root" . "name" "uninstall-check" "when" "pre-delete" "retries" 0 "role" "ClusterRole"
  "command" (list "noderoll" "cleanup" "--check")
  "rules" (list
    (dict "apiGroups" (list "noderoll.io") "resources" (list "nodeupgrades") "verbs" (list "list"))
    (dict "apiGroups" (list "batch") "resources" (list "jobs") "verbs" (list "list"))
    (dict "apiGroups" (list "") "resources" (list "nodes") "verbs" (list "list")))) }}
{{- end }}
