apiVersion: noderoll.io/v1alpha1
kind: NodeRollout
metadata: {name: reboot}
spec:
  nodeSelector: {}
  upgrade: {steps: [{name: reboot, reboot: {}}]}
