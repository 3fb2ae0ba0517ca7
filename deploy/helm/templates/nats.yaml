{{- if not .Values.externalNATS.url }}
{{- $nats := .Values.nats }}
{{- $server := include "noderoll.nats.server" . }}
{{- $accounts := include "noderoll.nats.accounts" . }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "noderoll.metadata" (list . "nats") | nindent 2 }}
data:
  server.conf: | {{- $server | nindent 4 }}
  accounts.conf: | {{- $accounts | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "noderoll.metadata" (list . "nats") | nindent 2 }}
spec:
  selector: {{- include "noderoll.selector" "nats" | nindent 4 }}
  # A NATS server speaks first, so a mesh must not wait for the client to tell the protocol.
  ports: [{name: nats, port: 4222, targetPort: nats, appProtocol: tcp}]
---
apiVersion: v1
kind: Service
metadata: {{- include "noderoll.metadata" (list . "nats-peers") | nindent 2 }}
spec:
  clusterIP: None
  # No server is ready until it has found its peers.
  publishNotReadyAddresses: true
  selector: {{- include "noderoll.selector" "nats" | nindent 4 }}
  ports: [{name: routes, port: 6222, targetPort: routes, appProtocol: tcp}]
---
{{ include "noderoll.budget" (list . "nats") }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "noderoll.metadata" (list . "nats") | nindent 2 }}
spec:
  replicas: {{ $nats.replicas }}
  serviceName: noderoll-nats-peers
  # One server alone never becomes ready.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "noderoll.selector" "nats" | nindent 6 }}
  template:
    metadata:
      labels: {{- include "noderoll.podLabels" (list . "nats") | nindent 8 }}
      annotations:
        checksum/config: {{ print $server $accounts | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "noderoll.pod" . | nindent 6 }}
      {{- include "noderoll.spread" "nats" | nindent 6 }}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45
      containers:
        - name: nats
          image: {{ quote $nats.image }}
          {{- include "noderoll.confined" . | nindent 10 }}
          command: [nats-server, --config, /config/server.conf]
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            {{- range keys .Values.services | sortAlpha }}
            {{- include "noderoll.nats.password" (list (print "noderoll-" .) "noderoll-nats" .) | nindent 12 }}
            {{- end }}
            {{- range $nats.users }}
            {{- include "noderoll.nats.password" (list .name .passwordSecret.name (.passwordSecret.key | default "password")) | nindent 12 }}
            {{- end }}
            {{- include "noderoll.nats.password" (list "noderoll-route" "noderoll-nats" "route") | nindent 12 }}
            {{- range until (int $nats.replicas) }}
            - name: ROUTE_{{ . }}
              value: "'nats://route:$(SECRET_NODEROLL_ROUTE)@noderoll-nats-{{ . }}.noderoll-nats-peers.{{ $.Release.Namespace }}.svc:6222'"
            {{- end }}
          ports:
            - {name: nats, containerPort: 4222}
            - {name: routes, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          # The full check, so that the budget stays closed until this replica has caught up.
          readinessProbe:
            httpGet: {port: monitor, path: /healthz}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 10
          livenessProbe:
            httpGet: {port: monitor, path: "/healthz?js-enabled-only=true"}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # SIGTERM alone skips lame duck mode. Without the PID, --signal needs pgrep.
            preStop: {exec: {command: [nats-server, --signal, ldm=1]}}
          resources: {{ toJson $nats.resources }}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: data, mountPath: /data}
            {{- if $nats.tlsSecret }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: noderoll-nats}}
        {{- with $nats.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- if not $nats.persistence.enabled }}
        - {name: data, emptyDir: {}}
        {{- end }}
  {{- if $nats.persistence.enabled }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $nats.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources: {requests: {storage: {{ quote $nats.persistence.size }}}}
  {{- end }}
{{- end }}
