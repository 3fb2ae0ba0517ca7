apiVersion: noderoll.io/v1alpha1
kind: NodeUpgrade
metadata:
  name: to-1-34-worker-3.example.com-9f3c21ab
  labels: {noderoll.io/rollout: to-1-34}
  finalizers: [noderoll.io/undo]
spec:
  rollout: to-1-34
  rolloutUID: 0b6d2a94-51c7-4e08-9a3f-c2e81d7f6045
  nodeName: worker-3.example.com
  nodeUID: e4a7c310-96d2-4b5f-a1c8-3f70b29d8e56
  request: {id: request-2, type: RollBack}
status:
  phase: RollingBack
  hostChanged: true
  rollback: {reason: ActionFailed, message: "Step kubeadm failed: exit status 1."}
  actions: [{point: rollback, name: kubeadm, state: Running, try: 1}]
