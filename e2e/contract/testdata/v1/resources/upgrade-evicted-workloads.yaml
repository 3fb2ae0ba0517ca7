apiVersion: noderoll.io/v1alpha1
kind: NodeUpgrade
metadata:
  name: patch-workers-worker-4.example.com-6d0e93f1
  labels: {noderoll.io/rollout: patch-workers}
spec:
  rollout: patch-workers
  rolloutUID: 5e2b7c18-d940-4a6f-83b1-7fa0c3d92e54
  nodeName: worker-4.example.com
  nodeUID: 7c19e0b2-3a44-4d6e-b8f1-95d2c6a07e13
status:
  phase: Draining
  evictedWorkloads:
    - {kind: Deployment, namespace: shop, name: cart, readyBefore: 3, sequence: 4}
