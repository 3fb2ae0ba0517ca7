apiVersion: noderoll.io/v1alpha1
kind: NodeUpgrade
metadata:
  name: to-1-34-worker-3.example.com-9f3c21ab
  labels: {noderoll.io/rollout: to-1-34}
spec:
  rollout: to-1-34
  rolloutUID: 0b6d2a94-51c7-4e08-9a3f-c2e81d7f6045
  nodeName: worker-3.example.com
  nodeUID: e4a7c310-96d2-4b5f-a1c8-3f70b29d8e56
  soak: 10m
  procedure:
    drain: {leaveLoadBalancers: 30s}
    upgrade: {badConditions: [GPUFailed]}
status:
  phase: Settling
  hostChanged: true
  changes: {leftLoadBalancers: "2026-10-03T02:00:01.000000Z"}
  drain: {startedAt: "2026-10-03T02:00:00.000000Z", conditions: [DiskPressure]}
  soak: {interruptions: 1, restartedAt: "2026-10-03T02:07:00.000000Z"}
