# Patches workers every Saturday night, and whenever an outside system sends rollout.start.
# Apply it with kubectl, on a cluster that has the chart. See docs/events.md.
apiVersion: noderoll.io/v1alpha1
kind: NodeRolloutTemplate
metadata:
  name: os-patch
spec:
  schedule: {cron: "0 2 * * SAT", timeZone: Europe/Berlin}
  historyLimit: 10
  nodeSelector:
    matchExpressions:
      - {key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}
  strategy: {maxUnavailable: 2}
  upgrade:
    steps:
      - name: patch
        timeout: 30m
        host:
          env: {DEBIAN_FRONTEND: noninteractive}
          script: |
            apt-get -q update
            apt-get -q -y -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold upgrade
      - name: reboot
        timeout: 20m
        when: {hostPathExists: /var/run/reboot-required}
        reboot: {}
