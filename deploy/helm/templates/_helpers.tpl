{{/* Names are fixed, since a cluster has one noderoll. Most helpers take (list $ COMPONENT). */}}

{{- define "noderoll.selector" -}}
app.kubernetes.io/part-of: noderoll
app.kubernetes.io/component: {{ . }}
{{- end }}

{{- define "noderoll.labels" -}}
app.kubernetes.io/name: noderoll
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{ include "noderoll.selector" (last .) }}
{{- end }}

{{- define "noderoll.metadata" -}}
name: noderoll-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "noderoll.labels" . | nindent 2 }}
{{- end }}

{{/* The labels of a pod that keeps running. Takes (list $ COMPONENT). */}}
{{- define "noderoll.podLabels" -}}
{{ include "noderoll.labels" . }}
{{- with (first .).Values.podLabels }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* What every pod's spec has. */}}
{{- define "noderoll.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {{- $user := .Values.userID | default (.Capabilities.APIVersions.Has "security.openshift.io/v1" | ternary "Assigned" 65532) }}
  {{- if ne (toString $user) "Assigned" }}
  runAsUser: {{ int64 $user }}
  runAsGroup: {{ int64 $user }}
  fsGroup: {{ int64 $user }}
  {{- end }}
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {{ merge (dict) .Values.nodeSelector (dict "kubernetes.io/os" "linux") | toJson }}
{{- with .Values.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- with .Values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- with .Values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "noderoll.confined" -}}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "noderoll.container" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{ include "noderoll.confined" . }}
{{- end }}

{{/* Soft, so that an evicted replica can always start somewhere. */}}
{{- define "noderoll.spread" -}}
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      {{- range $key, $weight := dict "kubernetes.io/hostname" 100 "topology.kubernetes.io/zone" 50 }}
      - weight: {{ $weight }}
        podAffinityTerm:
          topologyKey: {{ $key }}
          labelSelector:
            matchLabels: {{- include "noderoll.selector" $ | nindent 14 }}
      {{- end }}
{{- end }}

{{- define "noderoll.budget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "noderoll.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # A broken replica must not block the drain of its node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "noderoll.selector" (last .) | nindent 6 }}
{{- end }}
