apiVersion: noderoll.io/v1alpha1
kind: NodeRollout
metadata: {name: kubespray}
spec:
  nodeSelector: {}
  hooks:
    preRollout:
      - name: facts
        runInCheck: true
        ansible: {playbook: playbooks/facts.yml, excludeSkippedNodes: true, inventoryNames: {worker-3.example.com: worker3}}
    preDrain:
      - name: migrate
        ansible:
          tasks: hooks/migrate.yml
          roles: [kubespray_defaults]
          prelude: |
            - {hosts: all, tasks: [group_by: {key: k8s_cluster}]}
status:
  phase: Starting
  actions:
    - {point: preRollout, name: facts, state: Running, try: 1, logFile: /home/admin/.local/state/noderoll/logs/kubespray/preRollout-facts-5d41402abc4b2a76.log}
