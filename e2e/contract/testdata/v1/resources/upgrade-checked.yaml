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
  checkOnly: true
status:
  phase: Skipped
  reason: CheckPassed
  findings:
    - {check: drift, warning: true, file: /var/lib/kubelet/config.yaml, message: kubeadm would drop cpuManagerPolicy., fix: Add it to kubelet-config.}
