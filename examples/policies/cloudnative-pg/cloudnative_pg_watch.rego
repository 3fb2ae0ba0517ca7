package noderoll.config

watch contains {"apiVersion": "postgresql.cnpg.io/v1", "kind": "Cluster"}
