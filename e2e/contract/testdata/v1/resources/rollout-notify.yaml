apiVersion: noderoll.io/v1alpha1
kind: NodeRollout
metadata:
  name: patch-workers
  annotations: {notified.noderoll.io/chat: 2 stalled-1790992860}
spec:
  nodeSelector: {}
  ttlAfterFinished: 168h
  notify:
    - {name: chat, format: Slack, urlSecretRef: {name: chat-hook}}
    - {name: teams, format: Teams, urlSecretRef: {name: chat-hook, key: teams}}
    - name: tickets
      format: CloudEvents
      url: https://tickets.example.com/in
      events: [rollout.completed, node.blocked, node.awaiting, rollout.stalled]
      secretRef: {name: tickets}
      client: {caSecretRef: {name: site-ca}}
  silence:
    alertmanager: {url: "http://alertmanager.monitoring:9093", secretRef: {name: alerts}, client: {headers: {X-Scope-OrgID: eu}}}
    nodeLabels: [node, instance]
  strategy:
    gates:
      - name: alerts
        alertmanager: {url: "http://alertmanager.monitoring:9093", matchers: ['severity="critical"'], secretRef: {name: alerts}, client: {headers: {X-Scope-OrgID: eu}}}
      - name: errors
        prometheus: {url: "https://metrics.example.com", query: up == 0, client: {basicAuthSecret: metrics}}
  upgrade:
    steps: [{name: patch, http: {url: "https://patch.example.com", client: {caSecretRef: {name: site-ca}}}}]
status:
  phase: Rolling
  failingSinks: [{name: chat, message: It answered 429 Too Many Requests.}]
  silence: {active: true, error: It answered 503 Service Unavailable.}
