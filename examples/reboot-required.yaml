# Drains and reboots only the nodes on which unattended upgrades have asked for it.
apiVersion: noderoll.io/v1alpha1
kind: NodeRollout
metadata:
  name: reboot-required
spec:
  nodeSelector: {}
  when: {hostPathExists: /var/run/reboot-required}
  upgrade:
    steps:
      - {name: reboot, reboot: {}}
