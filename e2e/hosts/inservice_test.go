//go:build hosts

package hosts_test

import (
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
)

// uncordon is someone else's, so the guarantees do not lay it at noderoll's door.
func (h *harness) uncordon(name string) {
	h.Helper()
	if node := h.node(name); node.Spec.Unschedulable {
		h.must(cluster.Client.Patch(h.ctx, node, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":false}}`))))
		h.guarantees.Declare(node)
	}
}

const latecomer = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: latecomer}
spec:
  selector: {matchLabels: {app: latecomer}}
  template:
    metadata: {labels: {app: latecomer}}
    spec:
      terminationGracePeriodSeconds: 1
      nodeSelector: {kubernetes.io/hostname: w2}
      containers: [{name: app, image: "{{busybox}}", command: [sleep, inf]}]
`

func uncordonedBetweenSteps(h *harness) {
	h.on("w2", "rm -f /root/proceed")
	boots := countBoots()
	run := h.startRun(rollout("refilled", `
  nodeSelector: {matchLabels: {kubernetes.io/hostname: w2}}
  upgrade:
    steps:
      - {name: wait, host: {script: "until [ -f /root/proceed ]; do sleep 0.2; done"}}`+censusStep+`
      - {name: reboot, reboot: {}}`))
	run.until("the first step is seen to run", func() bool {
		return strings.Contains(h.kubectl("", "get", "pods", "--all-namespaces", "--selector="+v1alpha1.LabelAction+"=wait"), "Running")
	})
	h.uncordon("w2")
	h.kubectl(fill(latecomer), "apply", "-f", "-")
	h.Cleanup(func() { h.kubectl("", "delete", "deployment", "latecomer") })
	h.kubectl("", "rollout", "status", "deployment/latecomer")
	h.on("w2", "touch /root/proceed")

	run.exits(0, "node.refilled", "uncordoned after its drain")
	h.expectWasEmpty("w2")
	expect(h, "boots of w2", boots("w2"), 1)
}

func givenUpReboot(h *harness) {
	boots := countBoots()
	manifest := rollout("given-up", `
  nodeSelector: {matchLabels: {kubernetes.io/hostname: w2}}
  upgrade:
    steps:
      - {name: pause, await: {}}
      - {name: reboot, timeout: 5s, reboot: {}}`)
	run := h.startRun(manifest)
	run.until("w2 is drained", func() bool { return h.upgrade("w2").Status.HostChanged })
	// Until the Node is missed, this is a kubelet that is slow to start a pod.
	h.on("w2", "systemctl stop kubelet")
	h.noderoll("approve", "w2").exits(0)
	jobs := func() []batchv1.Job {
		var list batchv1.JobList
		h.must(cluster.Client.List(h.ctx, &list, client.MatchingLabels{v1alpha1.LabelAction: "reboot"}))
		return list.Items
	}
	var given []batchv1.Job
	run.until("the reboot has its Job", func() bool {
		given = jobs()
		return len(given) > 0
	})
	run.exits(1, "timeout of 5s")
	h.noderoll("release", "w2", "--force").exits(0)
	h.startRun(manifest).exits(1)
	expect(h, "Jobs of the reboot", len(jobs()), 0)
	h.noderoll("cleanup", "--check").exits(0)

	h.on("w2", "systemctl start kubelet")
	h.uncordon("w2")
	h.must(cluster.WaitReady(h.ctx))
	later := strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)
	for _, c := range []struct {
		env  map[string]string
		want []string
	}{
		{nil, []string{`"state":"expired"`}},
		{map[string]string{"NODEROLL_EXPIRES": later, "NODEROLL_NODE_UID": "another"}, []string{`"state":"wrong-host"`, string(h.node("w2").UID)}},
		{map[string]string{"NODEROLL_EXPIRES": later, "NODEROLL_MACHINE_ID": "another"}, []string{`"state":"wrong-host"`, "/etc/machine-id"}},
	} {
		h.expectText("the host's answer", h.runAnyway(&given[0], c.env), c.want...)
	}
	expect(h, "boots of w2", boots("w2"), 0)
}

// runAnyway gives the host the pod of a Job that is gone, with some variables changed, and returns its report.
func (h *harness) runAnyway(job *batchv1.Job, env map[string]string) string {
	h.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, GenerateName: "late-"}, Spec: *job.Spec.Template.Spec.DeepCopy()}
	for i, variable := range pod.Spec.Containers[0].Env {
		if value, changed := env[variable.Name]; changed {
			pod.Spec.Containers[0].Env[i].Value = value
		}
	}
	h.must(cluster.Client.Create(h.ctx, pod))
	h.until("the pod has reported", func() bool {
		h.must(cluster.Client.Get(h.ctx, client.ObjectKeyFromObject(pod), pod))
		return pod.Status.Phase == corev1.PodSucceeded
	})
	h.must(cluster.Client.Delete(h.ctx, pod.DeepCopy()))
	return pod.Status.ContainerStatuses[0].State.Terminated.Message
}
