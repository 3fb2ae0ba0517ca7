{{- /* Templates, because Helm never upgrades a crds/ folder. Kept, because deleting a CRD deletes every record. */}}
{{- if .Values.crds.install }}
{{- $annotations := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "ServerSideApply=true,Prune=false,Delete=false" }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
---
{{ merge ($.Files.Get $path | fromYaml) (dict "metadata" (dict "annotations" $annotations)) | toYaml }}
{{- end }}
{{- end }}
