apiVersion: v1
kind: ConfigMap
metadata: {name: noderoll-ledger, namespace: noderoll-system}
data:
  ledger.json: '{"format":1,"slots":{"worker-3.example.com":{"upgrade":"7c1f0e52-3b9a-4d6e-8f21-5a0c9d4e7b13","after":2,"reserves":{"shop/db":1}},"worker-4.example.com":{"upgrade":"e4a7c310-96d2-4b5f-a1c8-3f70b29d8e56","after":7}}}'
