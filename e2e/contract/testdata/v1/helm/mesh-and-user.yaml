image: {repository: registry.example.com/noderoll}
userID: Assigned
podLabels: {istio.io/rev: stable}
podAnnotations: {linkerd.io/inject: enabled}
