//go:build hosts

package hosts_test

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

const agentManifest = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      terminationGracePeriodSeconds: 1
      tolerations: [{operator: Exists}]
      containers: [{name: agent, image: "{{busybox}}", command: [sleep, inf]}]
`

// runningPods asks containerd itself.
const runningPods = `for id in $(ctr -n k8s.io tasks list | awk '$3 == "RUNNING" {print $1}'); do ` +
	`ctr -n k8s.io containers info "$id" | sed -n 's/.*"io.kubernetes.pod.name": "\(.*\)".*/\1/p'; done | sort -u`

const censusStep = `
      - name: census
        host:
          script: |
            ` + runningPods + ` >/root/census`

// runAgent runs a DaemonSet that tolerates everything, for the rest of the scenario.
func (h *harness) runAgent() {
	h.Helper()
	h.kubectl(fill(agentManifest), "apply", "-f", "-")
	h.kubectl("", "rollout", "status", "daemonset/agent")
	h.Cleanup(func() { h.kubectl("", "delete", "daemonset", "agent") })
}

// expectWasEmpty checks what censusStep found.
func (h *harness) expectWasEmpty(node string) {
	h.Helper()
	job := h.action(node, v1alpha1.PointSteps, "census").Job.Name
	var own int
	for pod := range strings.FieldsSeq(h.on(node, "cat /root/census")) {
		// A pod's name is its Job's, perhaps cut short, and five more characters.
		if strings.HasPrefix(job+"-", pod[:len(pod)-5]) {
			own++
		} else if !strings.HasSuffix(pod, "-"+node) {
			h.Errorf("containerd on %s still ran %s", node, pod)
		}
	}
	expect(h, "the step's own pods on "+node, own, 1)
}

func (h *harness) expectAgentReadyAtUncordon(node string) {
	h.Helper()
	history, err := h.guarantees.History(h.ctx)
	h.must(err)
	ready, cordoned, uncordons := map[types.UID]bool{}, false, 0
	for _, change := range history.Changes {
		switch object := change.Object.(type) {
		case *corev1.Pod:
			if ready[object.UID] = true; change.Deleted || object.DeletionTimestamp != nil || !sim.PodReady(object) || object.Spec.NodeName != node || object.Labels["app"] != "agent" {
				delete(ready, object.UID)
			}
		case *corev1.Node:
			if object.Name != node {
				continue
			}
			if cordoned && !object.Spec.Unschedulable {
				uncordons++
				expect(h, "ready agents on "+node+" at its uncordon", len(ready), 1)
			}
			cordoned = object.Spec.Unschedulable
		}
	}
	expect(h, "uncordons of "+node, uncordons, 1)
}
