# Upgrades a kubeadm cluster: the control planes one by one, then the workers.
# Each node gets the new version from wherever its kubelet came from: apt, dnf or plain binaries.
apiVersion: noderoll.io/v1alpha1
kind: NodeRollout
metadata:
  name: to-1-34
spec:
  nodeSelector: {}
  target: {kubernetesVersion: v1.34.3}
  strategy: {maxUnavailable: 20%}
  upgrade:
    kubeadm: {}
    # A worker that fails goes back in service on its old kubelet.
    onFailure: RollBack
