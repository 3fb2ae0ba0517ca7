apiVersion: noderoll.io/v1alpha1
kind: NodeRollout
metadata: {name: to-1-34}
spec:
  nodeSelector: {}
  checkOnly: true
  target: {kubernetesVersion: v1.34.3}
  upgrade:
    onFailure: RollBack
    ignoreChecks: [restart, boot, kubelet, control-plane, install, kubeadm, drift, etcd, removed-apis]
    kubeadm:
      applyArgs: [--allow-release-candidate-upgrades]
      nodeArgs: [--skip-phases=preflight]
      env: {https_proxy: "http://proxy.example.com:3128"}
    rollback:
      - name: old-driver
        host:
          script: install-driver 550
          secrets: {LICENCE: {name: driver, key: licence}}
          files: [{secret: registry}, {configMap: driver-settings}]
      - {name: reboot, reboot: {}}
