# worker-02 is slow, so that the others can be seen to overtake it.
name: demo
window: 3
podStartSeconds: 1
podStopSeconds: 0.5
nodes:
  - {name: control-01, upgradeSeconds: 3, controlPlane: true}
  - {name: worker-01, upgradeSeconds: 3}
  - {name: worker-02, upgradeSeconds: 18}
  - {name: worker-03, upgradeSeconds: 2}
  - {name: worker-04, upgradeSeconds: 5}
  - {name: worker-05, upgradeSeconds: 2.5}
  - {name: worker-06, upgradeSeconds: 7}
  - {name: worker-07, upgradeSeconds: 2}
  - {name: worker-08, upgradeSeconds: 4}
  - {name: worker-09, upgradeSeconds: 3}
  - {name: worker-10, upgradeSeconds: 2}
  - {name: worker-11, upgradeSeconds: 3.5}
deployments:
  - {name: web, replicas: 12, maxUnavailable: 2}
  - {name: api, replicas: 6, maxUnavailable: 1}
  - {name: batch, replicas: 8}
localStatefulSets:
  - {name: db, nodes: [worker-01, worker-05, worker-09], maxUnavailable: 1}
