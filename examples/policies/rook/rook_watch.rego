package noderoll.config

watch contains {"apiVersion": "ceph.rook.io/v1", "kind": "CephCluster"}
