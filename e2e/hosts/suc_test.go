//go:build hosts

package hosts_test

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
)

// planManifest is a Plan of the system-upgrade-controller, after the objects that it needs.
//
//go:embed testdata/plan.yaml
var planManifest string

func importedPlan(h *harness) {
	const kubeletPID = "systemctl show kubelet -p MainPID --value"
	needs := planManifest[:strings.LastIndex(planManifest, "---")]
	h.kubectl(needs, "apply", "-f", "-")
	optedOut := h.node("w2")
	h.must(cluster.Client.Patch(h.ctx, optedOut, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"plan.upgrade.cattle.io/restart":"disabled"}}}`))))
	h.guarantees.Declare(optedOut)
	h.on("w1", "rm -f /root/plan-saw")
	kubeletBefore := h.on("w1", kubeletPID)

	importing := exec.CommandContext(h.ctx, cluster.Shared("noderoll"), "import", "suc", "-")
	importing.Stdin, importing.Stderr, importing.Env = strings.NewReader(fill(planManifest)), h.Output(), []string{}
	manifest, err := importing.Output()
	h.must(err)
	path := filepath.Join(h.TempDir(), "rollout.yaml")
	h.must(os.WriteFile(path, manifest, 0o644))
	h.noderoll("run", "-f", path, "--yes", "--allow-job-namespace", "system-upgrade").exits(0)

	expect(h, "the phase of w1", h.upgrade("w1").Status.Phase, v1alpha1.PhaseCompleted)
	expect(h, "w1 was cordoned", h.wasCordoned("w1"), true)
	expect(h, "w2, which opted out, was cordoned", h.wasCordoned("w2"), false)
	step := h.action("w1", v1alpha1.PointSteps, "upgrade")
	expect(h, "tries of the upgrade", step.Try, 1)
	expect(h, "the kubelet has restarted", h.on("w1", kubeletPID) != kubeletBefore, true)

	pod := h.podOf(step.Job.Name)
	expect(h, "the pod's account", pod.Namespace+"/"+pod.Spec.ServiceAccountName, "system-upgrade/upgrader")
	h.expectText("what the Plan saw", h.on("w1", "cat /root/plan-saw"),
		"prepared w1\nnode w1\n", "plan restart 2-build7, hash of 56\n", "pod "+pod.Name+" "+string(pod.UID), "hello w1\n", `upgrade.cattle.io/plan="restart"`,
		h.on("w1", "readlink /proc/1/ns/pid /proc/1/ns/ipc /proc/1/ns/net"))
}

// podOf looks in the history, because a Job that succeeded is deleted.
func (h *harness) podOf(job string) *corev1.Pod {
	h.Helper()
	history, err := h.guarantees.History(h.ctx)
	h.must(err)
	for _, change := range history.Changes {
		if pod, ok := change.Object.(*corev1.Pod); ok && pod.Labels["job-name"] == job {
			return pod
		}
	}
	h.Fatalf("Job %s had no pod", job)
	return nil
}
