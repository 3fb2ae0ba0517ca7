//go:build hosts

package hosts_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/noderoll/noderoll/e2e/process"
)

// cli is a noderoll command in the background. Its output goes to the test's log as well.
type cli struct {
	*process.Process
	h  *harness
	mu sync.Mutex
	// output has both streams.
	output, stdout strings.Builder
}

// rollout returns a manifest with this spec, which is indented by two spaces.
func rollout(name, spec string) string {
	return "apiVersion: noderoll.io/v1alpha1\nkind: NodeRollout\nmetadata: {name: " + name + "}\nspec:" + fill(spec) + "\n"
}

func (h *harness) startRun(manifest string, flags ...string) *cli {
	h.Helper()
	return h.noderoll(append([]string{"run", "-f", h.file(manifest), "--yes"}, flags...)...)
}

func (h *harness) file(manifest string) string {
	h.Helper()
	path := filepath.Join(h.TempDir(), "rollout.yaml")
	h.must(os.WriteFile(path, []byte(manifest), 0o644))
	return path
}

func (h *harness) noderoll(args ...string) *cli {
	h.Helper()
	c := &cli{h: h}
	cmd := exec.Command(cluster.Shared("noderoll"), append([]string{"--kubeconfig", cluster.Kubeconfig}, args...)...)
	cmd.Dir = h.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "TMPDIR=" + cmd.Dir}
	cmd.Stdout, cmd.Stderr = io.MultiWriter(c, &c.stdout), c
	var err error
	c.Process, err = process.Start(cmd)
	h.must(err)
	h.Cleanup(c.Kill)
	return c
}

func (c *cli) Write(text []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.output.Write(text)
	return c.h.Output().Write(text)
}

func (c *cli) printed(text string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.Contains(c.output.String(), text)
}

// exits waits for the command's end, and requires an exit code and each text in its output.
func (c *cli) exits(want int, texts ...string) {
	c.h.Helper()
	code, err := c.Wait(c.h.ctx)
	c.h.must(err)
	if code != want {
		c.h.Fatalf("noderoll exited %d, want %d", code, want)
	}
	c.h.expectText("noderoll's output", c.output.String(), texts...)
}

// until is the harness's until, for something that can no longer happen once the command has ended.
func (c *cli) until(what string, holds func() bool) {
	c.h.Helper()
	c.h.until(what, func() bool {
		ended := c.Err()
		held := holds()
		if !held && ended != nil {
			c.h.Fatalf("waited in vain until %s: %v", what, ended)
		}
		return held
	})
}
