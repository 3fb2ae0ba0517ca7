//go:build hosts

package hosts_test

import (
	_ "embed"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/hosts"
)

//go:embed testdata/pausing-kubeadm.sh
var pausingKubeadm string

func wrongChecksum(h *harness) {
	before := h.on("cp1", undisturbed)
	published := func(program string) []byte {
		sum, err := os.ReadFile(cluster.Shared(path.Join(hosts.ReleaseDir(hosts.NewVersion), program+".sha256")))
		h.must(err)
		return sum
	}

	h.startRun(rollout("wrong-checksum", fmt.Sprintf(`
  nodeSelector: {matchLabels: {kubernetes.io/hostname: cp1}}
  target: {kubernetesVersion: {{new}}}
  upgrade:
    kubeadm:
      mirror: {{mirror}}
      checksums: {amd64: {kubeadm: %q, kubelet: %q, kubectl: %q}}`,
		published("kubeadm"), strings.Repeat("0", 64), published("kubectl")))).exits(1, "wrong checksum for kubelet")

	expect(h, "the phase", h.upgrade("cp1").Status.Phase, v1alpha1.PhaseFailed)
	expect(h, "staging", h.action("cp1", v1alpha1.PointStage, "kubeadm").State, v1alpha1.ActionFailed)
	expect(h, "hostChanged", h.upgrade("cp1").Status.HostChanged, false)
	expect(h, "cp1 was cordoned", h.wasCordoned("cp1"), false)
	expect(h, "the host", h.on("cp1", undisturbed), before)
}

// kubeadmUpgrade is first stopped by a removed flag and a removed gate. It also empties each node of a DaemonSet, and
// cuts the power of w2 between its new configuration and its new binary.
func kubeadmUpgrade(h *harness) {
	release := hosts.ReleaseDir(hosts.NewVersion)
	h.must(cluster.Publish(path.Join("pausing", release, "kubeadm"), []byte(fill(pausingKubeadm))))
	for _, program := range []string{"kubelet", "kubectl"} {
		content, err := os.ReadFile(cluster.Shared(path.Join(release, program)))
		h.must(err)
		h.must(cluster.Publish(path.Join("pausing", release, program), content))
	}
	h.on("w2", "touch /etc/pause-kubeadm")
	h.on("w1", "touch /etc/has-gpu")
	h.guardWeb()
	h.runAgent()
	boots := countBoots()

	manifest := rollout("kubeadm", `
  nodeSelector: {}
  target: {kubernetesVersion: {{new}}}
  drain: {daemonSets: EvictAll}
  hooks:
    preDrain:
      - name: call-web
        job:
          image: {{busybox}}
          command: [sh, -ec, 'said=$(wget -qO- http://web.default.svc.cluster.local); echo "web says $said before $NODEROLL_NODE"']
  upgrade:
    kubeadm: {mirror: "{{mirror}}/pausing"}
    steps:`+censusStep+`
      - {name: other-path, when: {from: "1.32", to: ">=1.34"}, host: {script: "echo other-path >>/root/steps"}}
      - {name: this-path, when: {from: "1.33", to: ">=1.34"}, host: {script: "echo this-path >>/root/steps"}}
      - {name: gpu, when: {hostPathExists: /etc/has-gpu}, host: {script: "echo gpu >>/root/steps"}}`)
	stoppedByRemovedSettings(h, manifest)

	run := h.startRun(manifest)
	run.until("w2 has its new configuration", func() bool { return h.succeedsOn("w2", "test -e /run/kubeadm-paused") })
	expect(h, "the kubelet in between", h.on("w2", "kubelet --version"), "Kubernetes "+hosts.OldVersion)
	h.on("w2", "systemctl restart kubelet")
	run.until("the old kubelet refuses it", func() bool {
		return h.succeedsOn("w2", "journalctl -u kubelet | grep -q 'unrecognized feature gate: ContainerRestartRules'")
	})
	h.must(cluster.Node("w2").PowerCycle(h.ctx))
	run.exits(0)

	h.expectClusterAt(hosts.NewVersion)
	for node, steps := range map[string]string{"cp1": "this-path", "w1": "this-path\ngpu", "w2": "this-path"} {
		expect(h, "the steps that ran on "+node, h.on(node, "cat /root/steps"), steps)
		expect(h, "other-path on "+node, h.action(node, v1alpha1.PointSteps, "other-path").State, v1alpha1.ActionSkipped)
		h.expectWasEmpty(node)
		h.expectAgentReadyAtUncordon(node)
		h.noderoll("logs", node).exits(0, "web says hello before "+node, "The kubelet has restarted as "+hosts.NewVersion)
	}
	expect(h, "gpu on w2", h.action("w2", v1alpha1.PointSteps, "gpu").State, v1alpha1.ActionSkipped)
	expect(h, "boots of w2", boots("w2"), 1)
}
