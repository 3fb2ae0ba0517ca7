# Patches Debian or Ubuntu workers, and reboots those that ask for it.
# Run it again next month with `noderoll run -f os-patch.yaml --again`.
apiVersion: noderoll.io/v1alpha1
kind: NodeRollout
metadata:
  name: os-patch
spec:
  nodeSelector:
    matchExpressions:
      - {key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}
  strategy: {maxUnavailable: 2}
  upgrade:
    # Downloads happen while the node still runs its pods.
    stage:
      - name: download
        retries: 2
        host:
          script: |
            apt-get -q update
            apt-get -q -y --download-only upgrade
    steps:
      - name: patch
        timeout: 30m
        host:
          env: {DEBIAN_FRONTEND: noninteractive}
          script: apt-get -q -y -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold upgrade
      - name: reboot
        timeout: 20m
        when: {hostPathExists: /var/run/reboot-required}
        reboot: {}
