apiVersion: noderoll.io/v1alpha1
kind: NodeRolloutTemplate
metadata: {name: check-reboot}
spec:
  nodeSelector: {}
  checkOnly: true
  upgrade: {onFailure: Stay, steps: [{name: reboot, reboot: {}}]}
