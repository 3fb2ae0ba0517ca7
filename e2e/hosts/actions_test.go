//go:build hosts

package hosts_test

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/hosts"
)

func onWorker(name, steps string) string {
	return rollout(name, `
  nodeSelector: {matchLabels: {kubernetes.io/hostname: w1}}
  upgrade:
    steps:`+steps)
}

func secretsLeaveNoTrace(h *harness) {
	token, key := rand.Text(), rand.Text()
	h.kubectl(`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"noderoll-jobs"}}`, "apply", "-f", "-")
	h.kubectl("", "-n", "noderoll-jobs", "create", "configmap", "site", "--from-literal=greeting=hello from the site")
	h.Cleanup(func() { h.kubectl("", "-n", "noderoll-jobs", "delete", "secret/licence", "configmap/site") })
	inputs := `
          secrets: {TOKEN: {name: licence}}
          files: [{secret: licence}, {configMap: site}]
          script: |
            set -x
            printf %s "$TOKEN" | sha256sum
            cat "$NODEROLL_FILES"/licence/.key "$NODEROLL_FILES"/site/greeting
            sleep 1000 &`

	run := h.startRun(onWorker("secrets", `
      - name: plain
        host:`+inputs+`
      - name: resumed
        onFailure: Continue
        host:
          resumeAtBoot: true`+inputs+`
            if mkdir /root/secrets-cut; then sleep 1000; fi
            rmdir /root/secrets-cut
            echo "it fails with $TOKEN" >&2; exit 1`), "--verbose")
	run.until("the missing Secret is named", func() bool { return strings.Contains(h.upgrade("w1").Status.Message, `secret "licence" not found`) })
	h.kubectl("", "-n", "noderoll-jobs", "create", "secret", "generic", "licence", "--from-literal=token="+token, "--from-literal=.key=first line\n"+key+"\n")
	run.until("the second script runs", func() bool { return h.succeedsOn("w1", "test -d /root/secrets-cut") })
	h.must(cluster.Node("w1").PowerCycle(h.ctx))
	run.exits(0)

	for _, step := range []string{"plain", "resumed"} {
		h.expectText("the output of "+step, h.action("w1", v1alpha1.PointSteps, step).Output, fmt.Sprintf("%x", sha256.Sum256([]byte(token))), "printf %s ***", "hello from the site")
	}
	history, err := h.guarantees.History(h.ctx)
	h.must(err)
	everyWrite, err := json.Marshal(history.Changes)
	h.must(err)
	// The kubelet unmounts a pod's volumes a moment after it has ended.
	h.until("the Secret is unmounted", func() bool { return !h.succeedsOn("w1", "findmnt | grep projected/input-") })
	for _, secret := range []string{token, key} {
		for place, text := range map[string]string{
			"a record": string(everyWrite), "noderoll's log": run.output.String(), "an Event": h.kubectl("", "get", "events", "-A", "-o", "json"),
			"the journal": h.on("w1", "journalctl --no-pager -o verbose"),
		} {
			expect(h, "a secret is in "+place, strings.Contains(text, secret), false)
		}
		expect(h, "files with a secret", h.on("w1", "grep -rlsF -D skip "+secret+" /etc /run /root /tmp /var/tmp /var/log /var/lib/noderoll /var/lib/kubelet /var/lib/containerd/*.bolt || true"), "")
	}
}

// w1Says waits until the status of w1 has a text, and logs how long that took.
func (c *cli) w1Says(text string) {
	c.h.Helper()
	began := time.Now()
	c.until("w1 says "+text, func() bool { return strings.Contains(c.h.upgrade("w1").Status.Message, text) })
	c.h.Logf("After %s: %s", time.Since(began).Round(time.Second), c.h.upgrade("w1").Status.Message)
}

func actionsSayWhyTheyWait(h *harness) {
	manifest := onWorker("waits", `
      - {name: wait, host: {script: "touch /run/waiting; while [ -e /run/waiting ]; do sleep 0.2; done"}}`)
	run := h.startRun(manifest, "--host-image", hosts.Registry+"/missing:1")
	run.w1Says("missing:1")
	h.noderoll("abort").exits(0)
	run.exits(1)

	h.kubectl("", "-n", "noderoll-jobs", "create", "quota", "none", "--hard=pods=0")
	h.kubectl(strings.ReplaceAll(fill(latecomer), "w2", "w1"), "apply", "-f", "-")
	h.kubectl("", "rollout", "status", "deployment/latecomer")
	pods := len(strings.Fields(h.kubectl("", "get", "pods", "-A", "--field-selector=spec.nodeName=w1,status.phase=Running", "-o", "name")))
	mend := h.fault("w1", fmt.Sprintf("echo KUBELET_EXTRA_ARGS=--max-pods=%d >/etc/default/kubelet; systemctl restart kubelet", pods), "rm /etc/default/kubelet; systemctl restart kubelet")
	h.until("w1 is full", func() bool { return h.node("w1").Status.Allocatable.Pods().Value() == int64(pods) })
	run = h.startRun(manifest, "--again", "--host-requests=cpu=10m", "--host-limits=memory=64Mi")
	run.w1Says("as many pods as its kubelet takes")
	h.kubectl("", "delete", "deployment", "latecomer")
	run.w1Says("exceeded quota: none")
	mend()
	h.kubectl("", "-n", "noderoll-jobs", "delete", "quota", "none")

	run.until("the script runs", func() bool { return h.succeedsOn("w1", "test -e /run/waiting") })
	mend = h.fault("w1", "systemctl stop kubelet", "systemctl start kubelet; rm /run/waiting")
	run.w1Says("gone silent")
	h.expectText("the status", h.upgrade("w1").Status.Message, "journalctl -u kubelet")
	mend()
	run.exits(0)
}

func returnsWithoutPods(h *harness) {
	manifest := onWorker("no-pods", `
      - {name: break, host: {script: "printf '[Service]\\nExecStartPre=-/bin/mv /usr/sbin/runc /root\\n' | install -D /dev/stdin /etc/systemd/system/containerd.service.d/break.conf"}}
      - {name: reboot, timeout: 45s, reboot: {}}`)
	h.startRun(manifest).exits(1, "the node came back, but cannot run pods", "runc")
	h.on("w1", "rm /etc/systemd/system/containerd.service.d/break.conf; mv /root/runc /usr/sbin; systemctl daemon-reload")
	h.release("w1", manifest)
}

func needrestartSparesTheScript(h *harness) {
	h.startRun(onWorker("libc", `
      - name: patch
        host:
          script: |
            libc=$(readlink -f /lib/x86_64-linux-gnu/libc.so.6)
            cp -p "$libc" "$libc.new" && mv "$libc.new" "$libc"
            needrestart -r a -l || true
            sleep 2
            echo the script has finished`)).exits(0)
	// needrestart prints the units that it restarts.
	h.expectText("the output", h.action("w1", v1alpha1.PointSteps, "patch").Output, "systemctl restart", "noderoll-", "the script has finished")
}
