apiVersion: noderoll.io/v1alpha1
kind: NodeRollout
metadata: {name: patch-workers}
spec:
  nodeSelector: {}
  strategy: {recoveryTimeout: 10m}
  drain: {lastReplicaWait: "0"}
  upgrade: {steps: [{name: reboot, reboot: {}}]}
status:
  phase: Rolling
  reason: WorkloadsNotRecovered
  unrecovered:
    - {kind: Deployment, namespace: shop, name: cart, ready: 1, expected: 3, node: worker-4.example.com, since: "2026-10-03T02:01:00Z"}
