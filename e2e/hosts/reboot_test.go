//go:build hosts

package hosts_test

import (
	"strings"

	"github.com/noderoll/noderoll/api/v1alpha1"
)

func patchAndReboot(h *harness) {
	h.guardWeb()
	h.on("w2", "rm -f /root/patched; touch /var/run/reboot-required")
	boots := countBoots()

	run := h.startRun(rollout("patch", `
  nodeSelector: {}
  when: {hostPathExists: /var/run/reboot-required}
  upgrade:
    steps:
      - name: patch
        host:
          env: {PATCH: "it's $HOME"}
          script: |
            echo "$PATCH" >>/root/patched
            seq -f 'line %g of many' 3000
            echo before the restarts
            while [ ! -e /run/followed ]; do sleep 0.2; done
            systemctl restart containerd kubelet
            echo after the restarts
      - {name: reboot, reboot: {}}`))
	run.until("w2 is in the rollout", func() bool { return strings.Contains(h.kubectl("", "get", "nodeupgrades", "-o", "name"), "patch-w2") })
	following := h.noderoll("logs", "w2", "--rollout", "patch", "--follow")
	following.until("its output comes as it is written", func() bool { return following.printed("before the restarts") })
	h.on("w2", "touch /run/followed")
	run.exits(0)

	for _, node := range []string{"cp1", "w1"} {
		expect(h, "the phase of "+node, h.upgrade(node).Status.Phase, v1alpha1.PhaseSkipped)
		expect(h, node+" was cordoned", h.wasCordoned(node), false)
		expect(h, "boots of "+node, boots(node), 0)
	}
	expect(h, "the phase of w2", h.upgrade("w2").Status.Phase, v1alpha1.PhaseCompleted)
	expect(h, "w2 was cordoned", h.wasCordoned("w2"), true)
	expect(h, "boots of w2", boots("w2"), 1)
	expect(h, "what the script wrote", h.on("w2", "cat /root/patched"), "it's $HOME")
	h.noderoll("logs", "w2").exits(0, "before the restarts\nafter the restarts", "The boot ID changed")
	h.noderoll("logs", "w2", "--full").exits(0, "line 1 of many\nline 2 of many", "line 3000 of many\nbefore the restarts")
	following.exits(0, "steps/patch: Running", "line 1 of many", "after the restarts", "steps/reboot: Succeeded")
}

// runAtBoot records each start of `noderoll run`, and the exit code of the one that ends by itself.
const runAtBoot = `[Service]
ExecStartPre=sh -c 'echo >>/root/run/starts'
ExecStart=/share/noderoll --kubeconfig /share/kubeconfig run -f /root/run/rollout.yaml --yes --host-image {{busybox}}
ExecStopPost=sh -c '[ "$(systemctl is-system-running)" = stopping ] || echo $EXIT_STATUS >/root/run/exit'
StandardOutput=append:/root/run/output
KillSignal=SIGKILL

[Install]
WantedBy=multi-user.target
`

func upgraderRebootsItself(h *harness) {
	h.guardWeb()
	node, boots := cluster.Node("w1"), countBoots()
	h.on("w1", "rm -rf /root/run")
	h.must(node.WriteFile(h.ctx, "/etc/systemd/system/rollout.service", fill(runAtBoot)))
	h.must(node.WriteFile(h.ctx, "/root/run/rollout.yaml", rollout("own-node", `
  nodeSelector: {matchLabels: {kubernetes.io/hostname: w1}}
  upgrade:
    steps: [{name: reboot, reboot: {}}]`)))

	h.on("w1", "systemctl enable --now rollout")
	h.until("the run on w1 ends", func() bool { return boots("w1") > 1 || h.succeedsOn("w1", "test -s /root/run/exit") })
	expect(h, "boots of w1", boots("w1"), 1)
	h.Log(h.on("w1", "systemctl disable --quiet rollout; cat /root/run/output"))

	expect(h, "starts of noderoll", h.on("w1", "wc -l </root/run/starts"), "2")
	expect(h, "its exit code", h.on("w1", "cat /root/run/exit"), "0")
	expect(h, "the phase", h.upgrade("w1").Status.Phase, v1alpha1.PhaseCompleted)
	expect(h, "tries of the reboot", h.action("w1", v1alpha1.PointSteps, "reboot").Try, 1)
}
