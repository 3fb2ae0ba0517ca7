package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/noderoll/noderoll/e2e/sim"
	"github.com/noderoll/noderoll/e2e/toolchain"
)

func TestKubectlRunsAndCompletesThePlugin(t *testing.T) {
	h := NewHarness(t, sim.Node("worker"), sim.Node("other"))
	path, err := toolchain.Product(t.Context(), "noderoll")
	h.Must(err)
	bin := t.TempDir()
	h.Must(os.Symlink(path, filepath.Join(bin, "kubectl-noderoll")))
	h.Must(os.Symlink(path, filepath.Join(bin, "kubectl_complete-noderoll")))
	kubectl := func(want string, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(h.Context(), h.Kubectl, args...)
		cmd.Env = []string{"PATH=" + bin, "HOME=" + h.Dir, "TMPDIR=" + h.Dir, "KUBECONFIG=" + h.Kubeconfig}
		if out, err := cmd.Output(); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("kubectl %v: %v, and no %q in:\n%s", args, err, want, out)
		}
	}
	kubectl("2 completed", "noderoll", "run", "--yes", "-f", h.File(h.NewRollout(2, h.Upgrade(0))))
	kubectl("kubectl noderoll why NODE", "noderoll", "why", "--help")
	kubectl("worker\n:4", "__complete", "noderoll", "why", "w")
	kubectl("roll\n:4", "__complete", "noderoll", "status", "")
	kubectl("noderoll-sim\n:4", "__complete", "noderoll", "status", "--context", "")
}
