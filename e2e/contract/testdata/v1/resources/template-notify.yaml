apiVersion: noderoll.io/v1alpha1
kind: NodeRolloutTemplate
metadata: {name: weekly}
spec:
  nodeSelector: {}
  ttlAfterFinished: 168h
  notify: [{name: chat, format: Slack, urlSecretRef: {name: chat-hook}}]
  silence: {alertmanager: {url: "http://alertmanager.monitoring:9093"}}
  upgrade: {steps: [{name: reboot, reboot: {}}]}
