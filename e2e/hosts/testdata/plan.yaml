apiVersion: v1
kind: Namespace
metadata: {name: system-upgrade}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: upgrader, namespace: system-upgrade}
---
apiVersion: v1
kind: Secret
metadata: {name: scripts, namespace: system-upgrade}
stringData:
  upgrade.sh: |
    cat >>/host/root/plan-saw <<END
    node $SYSTEM_UPGRADE_NODE_NAME
    plan $SYSTEM_UPGRADE_PLAN_NAME $SYSTEM_UPGRADE_PLAN_LATEST_VERSION, hash of ${#SYSTEM_UPGRADE_PLAN_LATEST_HASH}
    pod $SYSTEM_UPGRADE_POD_NAME $SYSTEM_UPGRADE_POD_UID
    $GREETING
    $(cat /run/system-upgrade/pod/labels)
    $(for kind in pid ipc net; do readlink /proc/self/ns/$kind; done)
    END
    # As in k3s's image: end the process, and leave its restart to systemd.
    kill -TERM "$(pidof kubelet)"
---
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata: {name: restart, namespace: system-upgrade}
spec:
  version: 2+build7
  concurrency: 1
  nodeSelector:
    matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}]
  serviceAccountName: upgrader
  secrets: [{name: scripts}]
  cordon: true
  prepare:
    image: "{{busybox}}"
    command: [sh, -c, 'echo "prepared $SYSTEM_UPGRADE_NODE_NAME" >/host/root/plan-saw']
  upgrade:
    image: "{{busybox}}"
    command: [sh, -eu, /run/system-upgrade/secrets/scripts/upgrade.sh]
    envs: [{name: GREETING, value: "hello $(SYSTEM_UPGRADE_NODE_NAME)"}]
