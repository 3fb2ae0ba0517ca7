{{/*
NATS checks the subject of a publish, but not its reply subject or a consumer's deliver subject, and
JetStream writes to both. So each outside user has an account of its own, which those cannot leave.
*/}}
{{- define "noderoll.nats.accounts" -}}
accounts {
  noderoll {
    jetstream: enabled
    users: [
      {{- range $service, $_ := .Values.services }}
      {{- $name := print "noderoll-" $service }}
      {
        user: {{ $name }}
        password: $PASSWORD_{{ include "noderoll.nats.variable" $name }}
        permissions {
          subscribe: ["_INBOX.{{ $name }}.>"]
          publish: [
            "noderoll.events.>"
            {{- range eq $service "planner" | ternary (list "NODEROLL_EVENTS" "NODEROLL_COMMANDS") (list "NODEROLL_EVENTS") }}
            {{- if eq $service "planner" }}
            "$JS.API.STREAM.CREATE.{{ . }}"
            {{- end }}
            "$JS.API.STREAM.INFO.{{ . }}"
            "$JS.API.CONSUMER.CREATE.{{ . }}.{{ $name }}"
            "$JS.API.CONSUMER.CREATE.{{ . }}.{{ $name }}.>"
            "$JS.API.CONSUMER.INFO.{{ . }}.{{ $name }}"
            "$JS.API.CONSUMER.MSG.NEXT.{{ . }}.{{ $name }}"
            "$JS.ACK.{{ . }}.{{ $name }}.>"
            "$JS.ACK.*.*.{{ . }}.{{ $name }}.>"
            {{- end }}
          ]
        }
      }
      {{- end }}
    ]
    exports: [{stream: "noderoll.events.>"}, {service: "noderoll.commands.>"}]
  }
  {{- range $user := .Values.nats.users }}
  outside-{{ .name }} {
    {{- if .listen }}
    jetstream {max_file: 256MB, max_mem: 0, max_streams: 4, max_consumers: 32}
    {{- end }}
    users: [{
      user: {{ quote .name }}
      password: $PASSWORD_{{ include "noderoll.nats.variable" .name }}
      permissions {
        subscribe: ["_INBOX.>"{{ if .listen }}, "noderoll.events.>"{{ end }}]
        publish: [
          {{- range .commands }}
          "noderoll.commands.{{ . }}"
          {{- end }}
          {{- if .listen }}
          "$JS.API.>"
          "$JS.ACK.>"
          {{- end }}
        ]
      }
    }]
    imports: [
      {{- range .commands }}
      {service: {account: noderoll, subject: "noderoll.commands.{{ . }}"}}
      {{- end }}
      {{- if .listen }}
      {stream: {account: noderoll, subject: "noderoll.events.>"}}
      {{- end }}
    ]
  }
  {{- end }}
}
{{- end }}

{{- define "noderoll.nats.variable" }}{{ upper . | replace "-" "_" }}{{ end }}

{{/* Takes (list USER SECRET KEY). NATS parses a variable as configuration, so the password goes in quotes. */}}
{{- define "noderoll.nats.password" -}}
{{- $variable := include "noderoll.nats.variable" (first .) -}}
- name: SECRET_{{ $variable }}
  valueFrom: {secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ index . 2 | quote }}}}
- name: PASSWORD_{{ $variable }}
  value: "'$(SECRET_{{ $variable }})'"
{{- end }}

{{- define "noderoll.nats.server" -}}
server_name: $POD_NAME
port: 4222
http_port: 8222
lame_duck_grace_period: 2s
lame_duck_duration: 30s
jetstream {
  store_dir: /data
  # Nodes are rebooted under it, and the default is two minutes.
  sync_interval: always
}
{{- if .Values.nats.tlsSecret }}
tls {cert_file: /tls/tls.crt, key_file: /tls/tls.key}
{{- end }}
{{- if gt (int .Values.nats.replicas) 1 }}
cluster {
  name: noderoll
  port: 6222
  # Clients find servers through the Service, since pod addresses do not last.
  no_advertise: true
  authorization {user: route, password: $PASSWORD_NODEROLL_ROUTE}
  routes: [
    {{- range until (int .Values.nats.replicas) }}
    $ROUTE_{{ . }}
    {{- end }}
  ]
  {{- if .Values.nats.tlsSecret }}
  tls {cert_file: /tls/tls.crt, key_file: /tls/tls.key, ca_file: /tls/ca.crt}
  {{- end }}
}
{{- end }}
include accounts.conf
{{- end }}
