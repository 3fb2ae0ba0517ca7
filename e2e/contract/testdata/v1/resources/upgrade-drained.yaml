apiVersion: noderoll.io/v1alpha1
kind: NodeUpgrade
metadata: {name: to-1-34-worker-4-5c1d09e2}
spec:
  rollout: to-1-34
  rolloutUID: 0b9f6a52-3f0e-4c57-9d0a-6f1c2e7b8a41
  nodeName: worker-4
  nodeUID: 7d2c1e90-55aa-4b1f-8c33-90e4d6a7b2c5
status:
  phase: Upgrading
  drain: {startedAt: "2026-12-01T21:04:05.000000Z", specHash: 3fa85c1d7be24f60}
