package noderoll.config

watch contains {"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachineInstance"}
