image: {repository: example.com/noderoll}
nats:
  users:
    - name: frozen-user
      passwordSecret: {name: frozen-password, key: frozen-key}
      commands: [node.rollback]
