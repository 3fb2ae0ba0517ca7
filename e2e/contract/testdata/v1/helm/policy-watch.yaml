image: {repository: registry.example.com/noderoll}
policyWatch:
  - {apiGroup: frozen-group.example.com, resources: [frozen-resources]}
  - {apiGroup: "", resources: [configmaps]}
