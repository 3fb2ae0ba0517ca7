{{- $external := .Values.externalNATS }}
{{- range $service, $settings := .Values.services }}
{{- $events := and (eq $service "planner") $.Values.events.enabled }}
{{- $eventsTLS := and $events $.Values.events.tlsSecret }}
{{- $ca := or $external.caSecret $.Values.nats.tlsSecret }}
---
{{ include "noderoll.budget" (list $ $service) }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "noderoll.metadata" (list $ $service) | nindent 2 }}
spec:
  replicas: {{ $settings.replicas }}
  selector:
    matchLabels: {{- include "noderoll.selector" $service | nindent 6 }}
  template:
    metadata:
      labels: {{- include "noderoll.podLabels" (list $ $service) | nindent 8 }}
      {{- with $.Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "noderoll.pod" $ | nindent 6 }}
      {{- include "noderoll.spread" $service | nindent 6 }}
      serviceAccountName: noderoll-{{ $service }}
      containers:
        - name: {{ $service }}
          {{- include "noderoll.container" $ | nindent 10 }}
          command: [noderoll-{{ $service }}]
          args:
            - --namespace={{ $.Release.Namespace }}
            - --jobs-namespace={{ $.Values.jobs.namespace }}
            {{- range $.Values.jobs.allowedNamespaces }}
            - --allow-job-namespace={{ . }}
            {{- end }}
            - {{ print "--host-image=" $.Values.jobs.hostImage | quote }}
            {{- range $.Values.jobs.hostImagePullSecrets }}
            - {{ print "--host-pull-secret=" . | quote }}
            {{- end }}
            {{- with $.Values.jobs.hostPriorityClassName }}
            - {{ print "--host-priority-class=" . | quote }}
            {{- end }}
            {{- range $kind, $resources := $.Values.jobs.hostResources }}
            {{- range $resource, $quantity := $resources }}
            - {{ print "--host-" $kind "=" $resource "=" $quantity | quote }}
            {{- end }}
            {{- end }}
            - --log-level={{ $.Values.logLevel }}
            - --health-address=:8080
            - {{ print "--nats-url=" ($external.url | default (printf "nats://noderoll-nats.%s.svc:4222" $.Release.Namespace)) | quote }}
            {{- if $external.credentialsSecret }}
            - --nats-credentials=/nats-credentials/user.creds
            {{- end }}
            {{- if $ca }}
            - --nats-ca=/nats-ca/ca.crt
            {{- end }}
            {{- if $external.clientCertificateSecret }}
            - --nats-cert=/nats-client/tls.crt
            - --nats-key=/nats-client/tls.key
            {{- end }}
            {{- if eq $service "planner" }}
            - --stream-replicas={{ if $external.url }}{{ $external.streamReplicas }}{{ else }}{{ $.Values.nats.replicas }}{{ end }}
            {{- end }}
            {{- if $events }}
            - --events-address=:8443
            {{- end }}
            {{- if $eventsTLS }}
            - --events-tls-cert=/events-tls/tls.crt
            - --events-tls-key=/events-tls/tls.key
            {{- end }}
          env:
            # Otherwise Go lets its heap grow to twice what is in use.
            - name: GOMEMLIMIT
              valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
            {{- if not $external.credentialsSecret }}
            - {name: NATS_USER, value: noderoll-{{ $service }}}
            - name: NATS_PASSWORD
              valueFrom: {secretKeyRef: {name: {{ $external.passwordsSecret | default "noderoll-nats" | quote }}, key: {{ $service }}}}
            {{- end }}
            {{- range $.Values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            {{- if $events }}
            - {name: events, containerPort: 8443}
            {{- end }}
          readinessProbe:
            httpGet: {port: metrics, path: /readyz}
            periodSeconds: 3
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {port: metrics, path: /healthz}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson $settings.resources }}
      {{- $secrets := dict }}
      {{- with $external.credentialsSecret }}
        {{- $_ := set $secrets "nats-credentials" (dict "secretName" . "items" (list (dict "key" (print $service ".creds") "path" "user.creds"))) }}
      {{- end }}
      {{- with $ca }}
        {{- $_ := set $secrets "nats-ca" (dict "secretName" . "items" (list (dict "key" "ca.crt" "path" "ca.crt"))) }}
      {{- end }}
      {{- with $external.clientCertificateSecret }}
        {{- $_ := set $secrets "nats-client" (dict "secretName" .) }}
      {{- end }}
      {{- with $eventsTLS }}
        {{- $_ := set $secrets "events-tls" (dict "secretName" .) }}
      {{- end }}
      {{- if $secrets }}
          volumeMounts:
            {{- range $name, $_ := $secrets }}
            - {name: {{ $name }}, mountPath: /{{ $name }}, readOnly: true}
            {{- end }}
      volumes:
        {{- range $name, $secret := $secrets }}
        - {name: {{ $name }}, secret: {{ toJson $secret }}}
        {{- end }}
      {{- end }}
{{- end }}
{{- if .Values.events.enabled }}
---
apiVersion: v1
kind: Service
metadata: {{- include "noderoll.metadata" (list . "events") | nindent 2 }}
spec:
  selector: {{- include "noderoll.selector" "planner" | nindent 4 }}
  ports:
    {{- if .Values.events.tlsSecret }}
    - {name: https, port: 443, targetPort: events, appProtocol: https}
    {{- else }}
    - {name: http, port: 80, targetPort: events, appProtocol: http}
    {{- end }}
{{- end }}
