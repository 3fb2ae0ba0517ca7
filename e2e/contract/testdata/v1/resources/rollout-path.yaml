apiVersion: noderoll.io/v1alpha1
kind: NodeRollout
metadata: {name: to-1-34}
spec:
  nodeSelector: {}
  target: {kubernetesVersion: v1.34.3, via: [v1.33.4]}
  upgrade:
    kubeadm:
      checksums:
        amd64: {kubeadm: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa, kubelet: bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb, kubectl: cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc}
      viaChecksums:
        v1.33.4:
          amd64: {kubeadm: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa, kubelet: bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb, kubectl: cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc}
          arm64: {kubeadm: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa, kubelet: bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb, kubectl: cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc}
