global: {team: shop}
image: {repository: example.com/frozen-repository, tag: frozen-tag, pullPolicy: Always}
imagePullSecrets: [frozen-pull-secret]
logLevel: debug
env:
  - {name: OTEL_SERVICE_NAMESPACE, value: frozen-env}
  - {name: OTEL_EXPORTER_OTLP_HEADERS, valueFrom: {secretKeyRef: {name: frozen-headers, key: headers}}}
services:
  planner: {replicas: 3, resources: {limits: {example.com/frozen-planner: 1}}}
  hookrunner: {replicas: 1, resources: {limits: {example.com/frozen-hookrunner: 1}}}
  drainer: {replicas: 1, resources: {limits: {example.com/frozen-drainer: 1}}}
  upgrader: {replicas: 0, resources: {limits: {example.com/frozen-upgrader: 1}}}
nodeSelector: {pool: frozen-pool}
tolerations: [{key: frozen-taint, operator: Exists}]
priorityClassName: frozen-priority
crds: {install: true}
jobs: {namespace: frozen-jobs, createNamespace: true, allowedNamespaces: [frozen-allowed], hostImage: "example.com/frozen-host:1"}
policies:
  freeze.rego: |
    package noderoll.node

    deny contains "frozen-reason" if input.node.labels.freeze
events: {enabled: true, tlsSecret: frozen-events-tls}
nats:
  replicas: 5
  image: example.com/frozen-broker:2
  resources: {limits: {example.com/frozen-nats-limit: 1}}
  persistence: {enabled: true, storageClass: frozen-storage, size: 5Gi}
  tlsSecret: frozen-nats-tls
  users:
    - name: frozen-user
      passwordSecret: {name: frozen-password, key: frozen-key}
      listen: true
      commands: [rollout.start, rollout.pause, rollout.resume, rollout.abort, node.hold, node.unhold, node.approve, node.reject, action.complete]
networkPolicy:
  enabled: true
  clients: [{podSelector: {matchLabels: {app: frozen-client}}}]
  scrapers: [{podSelector: {matchLabels: {app: frozen-scraper}}}]
  egress: [{ports: [{port: frozen-egress}]}]
  actionEgress: [{ports: [{port: frozen-action}]}]
monitoring: {podMonitor: true, prometheusRule: true, dashboard: true, labels: {release: frozen-monitoring}}
uninstall: {check: true}
