apiVersion: noderoll.io/v1alpha1
kind: NodeUpgrade
metadata:
  name: to-1-34-worker-4.example.com-51be07c2
  labels: {noderoll.io/rollout: to-1-34}
spec:
  rollout: to-1-34
  rolloutUID: 0b6d2a94-51c7-4e08-9a3f-c2e81d7f6045
  nodeName: worker-4.example.com
  nodeUID: 7c19e0b2-3a44-4d6e-b8f1-95d2c6a07e13
  procedure:
    drain: {lastReplicaWait: 5m}
status:
  phase: Draining
  drain:
    startedAt: "2026-10-03T02:00:00.000000Z"
    lastReplicas:
      - {pod: kube-system/coredns-66bc5c9577-x7k2p, uid: 2f8a61d4-0c7b-49e3-a5d9-e13b74c8f620, since: "2026-10-03T02:00:01.000000Z"}
