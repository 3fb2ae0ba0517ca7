{{- /* The fence of daemonSets: EvictAll. It does nothing until the drainer lists a node in the ConfigMap noderoll-fence. */}}
{{- $name := printf "noderoll-fence.%s" .Release.Namespace }}
{{- /* Kept, because an uninstall that skips the check must not let DaemonSet pods back onto a node in mid-upgrade. */}}
{{- $kept := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false" | toJson }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  annotations: {{ $kept }}
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding, bindings]}
  validations:
    - expression: "!has(params.data) || !(object.target.name in params.data)"
      message: noderoll has fenced this node for its upgrade
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  annotations: {{ $kept }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
  paramRef: {namespace: {{ .Release.Namespace | quote }}, name: noderoll-fence, parameterNotFoundAction: Allow}
