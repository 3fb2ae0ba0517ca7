apiVersion: v1
kind: ConfigMap
metadata: {name: noderoll-commands, namespace: noderoll-system}
data:
  node.approve: '[{"key":"92038e3f802e748c8f00","rollout":"to-1-34","node":"worker-3.example.com"}]'
