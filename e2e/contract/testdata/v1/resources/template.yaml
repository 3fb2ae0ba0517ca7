apiVersion: noderoll.io/v1alpha1
kind: NodeRolloutTemplate
metadata: {name: weekly}
spec:
  schedule: {cron: "0 3 * * 6", timeZone: Europe/Berlin}
  historyLimit: 5
  nodeSelector: {matchLabels: {pool: general}}
  nodeNames: [worker-3.example.com]
  target: {kubernetesVersion: v1.34.3}
  when: {from: ">=1.33"}
  paused: true
  strategy: {maxUnavailable: 2, approval: None}
  drain: {mode: CordonOnly, daemonSets: Keep}
  hooks: {postUpgrade: [{name: look, await: {}}]}
  upgrade: {kubeadm: {source: Apt}}
status:
  observedGeneration: 1
  lastScheduleTime: "2026-03-02T09:00:00Z"
  nextScheduleTime: "2026-03-07T02:00:00Z"
  lastScheduleResult: It started a rollout.
  conditions:
    - {type: Reconciling, status: "True", reason: Progressing, message: It is under way., observedGeneration: 1, lastTransitionTime: "2026-03-02T09:00:00Z"}
    - {type: Ready, status: "False", reason: Progressing, message: It is under way., lastTransitionTime: "2026-03-02T09:00:00Z"}
    - {type: Stalled, status: Unknown, reason: Progressing, message: It is under way., lastTransitionTime: "2026-03-02T09:00:00Z"}
