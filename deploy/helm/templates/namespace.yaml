{{- if .Values.jobs.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote .Values.jobs.namespace }}
  labels:
    pod-security.kubernetes.io/enforce: privileged
  annotations:
    # Users keep their actions' Secrets and ServiceAccounts here.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
{{- end }}
