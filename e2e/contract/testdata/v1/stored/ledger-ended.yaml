apiVersion: v1
kind: ConfigMap
metadata: {name: noderoll-ledger, namespace: noderoll-system}
data:
  ledger.json: '{"format":1,"slots":{"worker-4.example.com":{"upgrade":"e4a7c310-96d2-4b5f-a1c8-3f70b29d8e56","after":7}},"ended":{"0b6f3c1e-52d7-4a98-9e04-6c1d8a7f2b35":["1f9c04d7a2e8","b83e5a60c417"]}}'
