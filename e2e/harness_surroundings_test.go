package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/process"
)

// StartRunWith is StartRun for a test that gives the command other streams, or wraps it in another.
func (h *Harness) StartRunWith(rollout *v1alpha1.NodeRollout, adjust func(*exec.Cmd), flags ...string) *CLI {
	h.t.Helper()
	h.runs++
	log := filepath.Join(h.logs, fmt.Sprintf("noderoll-%d", h.runs))
	c := &CLI{h: h, stdout: log + ".stdout", stderr: log + ".stderr"}
	stdout, err := os.Create(c.stdout)
	h.Must(err)
	defer stdout.Close()
	stderr, err := os.Create(c.stderr)
	h.Must(err)
	defer stderr.Close()

	cmd := h.command("noderoll", append([]string{"run", "-f", h.File(rollout), "--yes"}, flags...)...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = stdout, stderr, &syscall.SysProcAttr{Setpgid: true}
	adjust(cmd)
	c.Process, err = process.Start(cmd)
	h.Must(err)
	h.t.Cleanup(c.Kill)
	return c
}

// Pipe returns a pipe that is closed when the test ends.
func (h *Harness) Pipe() (reader, writer *os.File) {
	h.t.Helper()
	reader, writer, err := os.Pipe()
	h.Must(err)
	h.t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	return reader, writer
}

// OnTmpfs gives a command a TMPDIR of the given size, in a user and mount namespace of its own.
func (h *Harness) OnTmpfs(dir, size string) func(*exec.Cmd) {
	return func(cmd *exec.Cmd) {
		unshare, err := exec.LookPath("unshare")
		h.Must(err)
		const script = `mount -t tmpfs -o size="$0" tmpfs "$TMPDIR" && exec "$@"`
		cmd.Path, cmd.Args = unshare, append([]string{"unshare", "--map-root-user", "--mount", "sh", "-c", script, size}, cmd.Args...)
		cmd.Env = append(cmd.Env, "TMPDIR="+dir)
	}
}

// KubectlApply is a real, client-side `kubectl apply` of the text.
func (h *Harness) KubectlApply(text string) {
	h.t.Helper()
	cmd := exec.CommandContext(h.Context(), h.Kubectl, "--kubeconfig="+h.Kubeconfig, "apply", "--filename=-")
	cmd.Env, cmd.Stdin = []string{"HOME=" + h.Dir}, strings.NewReader(text)
	if out, err := cmd.CombinedOutput(); err != nil {
		h.t.Fatalf("kubectl apply: %v\n%s", err, out)
	}
}
