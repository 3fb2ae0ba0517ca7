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
  fromVersion: v1.33.4
  soak: 1m30s
  request: {id: request-2, type: Release, force: true, reason: Operator, message: The disk is being replaced.}
  procedure:
    target: {kubernetesVersion: v1.34.3}
    when: {from: ">=1.33"}
    drain: {mode: Drain, daemonSets: Evict}
    hooks: {preDrain: [{name: migrate-vms, job: {image: "example.com/migrate:1"}}]}
    upgrade: {kubeadm: {source: Dnf}, steps: [{name: reboot, reboot: {}}]}
status:
  phase: Failed
  reason: ActionFailed
  message: The node did not come back.
  attempt: 1
  claim: {holder: upgrader-0, via: Event}
  actions:
    - {point: preDrain, name: migrate-vms, state: Succeeded, try: 1}
    - point: steps
      name: reboot
      state: Failed
      try: 2
      failures: 1
      interruptions: 1
      startedAt: "2026-03-02T09:00:00.123456Z"
      finishedAt: "2026-03-02T09:00:00.123456Z"
      message: the node did not come back
      output: "Rebooting.\n"
      job: {namespace: noderoll-jobs, name: reboot-5d41402a, uid: 7c1f0e52-3b9a-4d6e-8f21-5a0c9d4e7b13}
      bootID: 0b6d2a94-51c7-4e08-9a3f-c2e81d7f6045
      mayBeRunning: true
  history:
    - {event: node.selected, phase: Staging, time: "2026-03-02T09:00:00.123456Z", by: planner}
    - {event: node.staged, phase: Pending, time: "2026-03-02T09:00:00.123456Z", by: upgrader, via: Event}
    - {event: node.ready, phase: Preparing, time: "2026-03-02T09:00:00.123456Z", by: planner, attempt: 1}
    - {event: node.prepared, phase: Draining, time: "2026-03-02T09:00:00.123456Z", by: hookrunner, via: SafetyNet, attempt: 1}
    - {event: node.drained, phase: Upgrading, time: "2026-03-02T09:00:00.123456Z", by: drainer, via: Resume, attempt: 1}
    - {event: node.failed, phase: Failed, time: "2026-03-02T09:00:00.123456Z", by: upgrader, via: Event, attempt: 1, reason: ActionFailed, message: The node did not come back.}
  outbox: {stream: K7Q2M4XW3ZPA, published: 5}
  traceParent: 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01
  hostChanged: true
  changes:
    cordoned: true
    annotations: [{key: cluster-autoscaler.kubernetes.io/scale-down-disabled, before: "false"}]
    fence: Evict
    surges: [{kind: Deployment, namespace: shop, name: web, uid: 7c1f0e52-3b9a-4d6e-8f21-5a0c9d4e7b13, replicas: 1}]
  drain:
    startedAt: "2026-03-02T09:00:00.123456Z"
    newestPod: "2026-03-02T09:00:00Z"
    stays: [{pod: kube-system/agent-x7k2p, uid: 7c1f0e52-3b9a-4d6e-8f21-5a0c9d4e7b13, controllerUID: e4a7c310-96d2-4b5f-a1c8-3f70b29d8e56, reason: A rule keeps it.}]
    readyDaemonSets: [kube-system/agent]
  deletedPods: [{pod: shop/cache-0, uid: 7c1f0e52-3b9a-4d6e-8f21-5a0c9d4e7b13, time: "2026-03-02T09:00:00Z", refusal: The budget allows nothing.}]
  handledRequest: request-1
  requestRefusal: Its step may still be running.
  conditions:
    - {type: Reconciling, status: "True", reason: Progressing, message: It is under way., observedGeneration: 1, lastTransitionTime: "2026-03-02T09:00:00Z"}
    - {type: Ready, status: "False", reason: Progressing, message: It is under way., lastTransitionTime: "2026-03-02T09:00:00Z"}
    - {type: Stalled, status: Unknown, reason: Progressing, message: It is under way., lastTransitionTime: "2026-03-02T09:00:00Z"}
