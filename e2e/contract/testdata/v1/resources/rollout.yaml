apiVersion: noderoll.io/v1alpha1
kind: NodeRollout
metadata: {name: to-1-34}
spec:
  nodeSelector:
    matchLabels: {pool: general}
    matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a, b]}]
  nodeNames: [worker-3.example.com, worker-4.example.com]
  target: {kubernetesVersion: v1.34.3}
  when: {from: ">=1.33", to: "<1.35", nodeSelector: {matchLabels: {os: debian}}, hostPathExists: /etc/kubernetes}
  paused: true
  strategy:
    maxUnavailable: 20%
    maxFailed: 1
    approval: PerNode
    canary: 1
    firstNodes: [worker-3.example.com]
    topologyKey: topology.kubernetes.io/zone
    soak: 1m30s
    maintenanceWindows: [{days: [Mon, Tue, Wed, Thu, Fri, Sat, Sun], start: "22:00", duration: 4h, timeZone: Europe/Berlin}]
    gates:
      - name: alerts
        prometheus: {url: "https://prometheus.example.com", query: 'ALERTS{severity="critical"}', secretRef: {name: prometheus, key: token}}
  drain:
    mode: Drain
    timeout: 20m
    gracePeriod: 30s
    daemonSets: EvictAll
    rules:
      - {namespaceSelector: {matchLabels: {team: shop}}, podSelector: {matchLabels: {app: db}}, order: 10, action: Evict}
      - {podSelector: {matchLabels: {app: agent}}, action: Keep}
      - {podSelector: {matchLabels: {app: batch}}, action: Wait}
      - {podSelector: {matchLabels: {app: vault}}, action: Block}
      - {podSelector: {matchLabels: {app: web}}, action: Surge}
      - {podSelector: {matchLabels: {app: cache}}, action: DeleteIgnoringBudget, after: 2m}
  hooks:
    preRollout:
      - {name: change-approved, timeout: "0", await: {}}
    preDrain:
      - name: migrate-vms
        timeout: 30m
        retries: 2
        onFailure: Fail
        onInterrupt: Rerun
        job:
          image: example.com/migrate:1
          command: [migrate]
          args: [--all]
          env: {MODE: live}
          serviceAccountName: migrate
          onNode: true
          namespace: noderoll-jobs
    postUpgrade:
      - {name: smoke, onFailure: Continue, onInterrupt: Fail, http: {url: "https://checks.example.com/node", secretRef: {name: checks, key: token}}}
    postUncordon:
      - {name: warm, job: {podTemplate: {spec: {containers: [{name: warm, image: "example.com/warm:1"}]}}}}
    onBackout:
      - {name: tell, exec: {command: [./tell.sh], env: {CHANNEL: ops}}}
    postRollout:
      - {name: close-ticket, http: {url: "https://tickets.example.com/close"}}
  upgrade:
    confirmTimeout: 5m
    kubeadm:
      source: Binaries
      mirror: https://mirror.example.com/release
      checksums:
        amd64:
          kubeadm: "6018d031e87bee3b5a1085c7c73b4dde0a3280a44b263666419f3d5d3f2a67aa"
          kubelet: "1276b29ae0f42ac969d704e0d0f63739ba4ebbbf6263c37835b54904eb2e7bc5"
          kubectl: "c9da6bcff445c2cc022337c2ade13b4dcfc6eb1b7d3d238249890a89c0ec98c6"
        arm64:
          kubeadm: "89f35a9cd62b2ca6bfd7b17e874e94bcb9f1471957a5f93058ad354cd231eded"
          kubelet: "b8050f1e82b50b0d44ef2b1d4b58a4916417304473b5b879ccb6dcf8c6e82cb0"
          kubectl: "593f98fd41237a47a55587364cc90e418ff0bfe55a834b70feeeb355fea12a7a"
      args: [--certificate-renewal=false]
      skipImagePull: true
      timeout: 45m
    stage:
      - {name: check-disk, ansible: {tasks: check-disk.yml, inventory: [hosts.ini]}}
    steps:
      - {name: patch, host: {script: apt-get -y upgrade, env: {DEBIAN_FRONTEND: noninteractive}, resumeAtBoot: true}}
      - name: configure
        ansible:
          playbook: site.yml
          workingDir: ansible
          inventory: [hosts.ini]
          inventoryNames: {worker-3.example.com: node3}
          extraVars: {tuning: {swap: false}}
          extraVarsFiles: [vars.yml]
          become: true
          vaultPasswordFile: vault.txt
          args: [--diff]
          env: {ANSIBLE_FORKS: "1"}
      - {name: reboot, reboot: {}, when: {hostPathExists: /var/run/reboot-required}}
status:
  phase: Rolling
  reason: Paused
  message: It is paused.
  attempt: 1
  claim: {holder: planner-0, via: Resume}
  actions: [{point: preRollout, name: change-approved, state: Succeeded, try: 1}]
  history:
    - {event: rollout.started, phase: Starting, time: "2026-03-02T09:00:00.123456Z", by: planner}
    - {event: rollout.prepared, phase: Rolling, time: "2026-03-02T09:00:00.123456Z", by: hookrunner, via: Event}
  outbox: {stream: K7Q2M4XW3ZPA, published: 2}
  traceParent: 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01
  observedGeneration: 1
  nodes: {total: 2, waiting: 1, inFlight: 1, completed: 0, failed: 0, skipped: 0}
  nextWindow: "2026-03-02T09:00:00Z"
  conditions:
    - {type: Reconciling, status: "True", reason: Progressing, message: It is under way., observedGeneration: 1, lastTransitionTime: "2026-03-02T09:00:00Z"}
    - {type: Ready, status: "False", reason: Progressing, message: It is under way., lastTransitionTime: "2026-03-02T09:00:00Z"}
    - {type: Stalled, status: Unknown, reason: Progressing, message: It is under way., lastTransitionTime: "2026-03-02T09:00:00Z"}
