//go:build hosts

package hosts_test

import (
	"slices"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/hosts"
)

func (h *harness) installKubelet(node, version string) {
	h.Helper()
	h.on(node, "install "+hosts.Binaries(version)+"/kubelet /usr/bin; systemctl restart kubelet")
	h.until(node+" reports "+version, func() bool { return h.node(node).Status.NodeInfo.KubeletVersion == version })
	h.must(cluster.WaitReady(h.ctx))
}

func unconfirmedUpgrade(h *harness) {
	h.on("w1", "rm -f /root/pretended")
	h.installKubelet("w1", hosts.OldVersion)
	manifest := rollout("unconfirmed", `
  nodeSelector: {matchLabels: {kubernetes.io/hostname: w1}}
  target: {kubernetesVersion: {{new}}}
  upgrade:
    confirmTimeout: 3s
    steps: [{name: pretend, host: {script: "echo once >>/root/pretended"}}]`)

	h.startRun(manifest).exits(1, "the kubelet still reports "+hosts.OldVersion)
	expect(h, "the phase", h.upgrade("w1").Status.Phase, v1alpha1.PhaseFailed)
	expect(h, "the reason", h.upgrade("w1").Status.Reason, "NotConfirmed")
	expect(h, "w1 is cordoned", h.node("w1").Spec.Unschedulable, true)

	h.installKubelet("w1", hosts.NewVersion)
	h.noderoll("retry", "w1").exits(0)
	h.startRun(manifest).exits(0)
	expect(h, "the phase after the retry", h.upgrade("w1").Status.Phase, v1alpha1.PhaseCompleted)
	expect(h, "w1 is cordoned after the retry", h.node("w1").Spec.Unschedulable, false)
	expect(h, "runs of the step that had succeeded", h.on("w1", "cat /root/pretended"), "once")
}

func lostNode(h *harness) {
	workers := []*hosts.Node{cluster.Node("w1"), cluster.Node("w2")}
	for _, worker := range workers {
		h.must(worker.KeepOff())
	}
	// With room for one failure, nothing but the slot holds the other worker back.
	manifest := rollout("lost", `
  nodeSelector: {matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}]}
  strategy: {maxFailed: 1}
  upgrade:
    steps: [{name: reboot, reboot: {}}]`)
	run := h.startRun(manifest)
	run.until("a worker is off", func() bool { return slices.ContainsFunc(workers, (*hosts.Node).IsOff) })
	lost, other := workers[0], workers[1]
	if other.IsOff() {
		lost, other = other, lost
	}

	h.kubectl("", "delete", "node", lost.Name)
	run.exits(1, "release")
	expect(h, "the phase of "+lost.Name, h.upgrade(lost.Name).Status.Phase, v1alpha1.PhaseFailed)
	expect(h, "it keeps its slot", slices.Contains(h.upgrade(lost.Name).Finalizers, v1alpha1.Finalizer), true)
	expect(h, "the phase of "+other.Name, h.upgrade(other.Name).Status.Phase, v1alpha1.PhasePending)
	expect(h, other.Name+" was cordoned", h.wasCordoned(other.Name), false)

	// Only a person gives the slot back. The abort keeps the other worker from taking it.
	h.noderoll("abort").exits(0)
	h.noderoll("release", lost.Name, "--force").exits(0)
	h.startRun(manifest).exits(1)
	expect(h, "it keeps its slot after the release", slices.Contains(h.upgrade(lost.Name).Finalizers, v1alpha1.Finalizer), false)
	expect(h, other.Name+" was cordoned after the abort", h.wasCordoned(other.Name), false)
}
