image: {repository: example.com/noderoll}
jobs:
  hostImagePullSecrets: [frozen-host-pull-secret]
  hostPriorityClassName: frozen-host-priority
  hostResources:
    requests: {cpu: 10m, memory: 16Mi, ephemeral-storage: 1Mi}
    limits: {cpu: 1, memory: 64Mi, ephemeral-storage: 8Mi}
