{{- with .Values.policies }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "noderoll.metadata" (list $ "policies") | nindent 2 }}
    noderoll.io/policy: "true"
data: {{- toYaml . | nindent 2 }}
{{- end }}
