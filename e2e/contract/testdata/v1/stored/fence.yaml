apiVersion: v1
kind: ConfigMap
metadata: {name: noderoll-fence, namespace: noderoll-system}
data:
  worker-3.example.com: to-1-34-worker-3.example.com-9f3c21ab
