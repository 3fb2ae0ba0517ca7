package hosts

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/noderoll/noderoll/e2e/process"
)

// supervise is a node's firmware: whenever the node is down and not kept off, it boots it.
func (c *Cluster) supervise(ctx context.Context, node *Node, groups cgroups) error {
	for {
		if err := until(ctx, func() bool { return !exists(node.path(offFile)) }); err != nil {
			return err
		}
		if err := c.boot(ctx, node, groups); err != nil {
			return fmt.Errorf("boot %s: %w\n%s", node.Name, err, process.Tail(node.path("console"), 20))
		}
	}
}

// boot returns when the node has gone down again.
func (c *Cluster) boot(ctx context.Context, node *Node, groups cgroups) error {
	bootID := string(uuid.NewUUID())
	boots := strings.Join(append(node.Boots(), bootID), "\n")
	if err := errors.Join(groups.create(), os.WriteFile(node.path(bootsFile), []byte(boots), 0o644)); err != nil {
		return err
	}
	console, err := os.Create(node.path("console"))
	if err != nil {
		return err
	}
	defer console.Close()

	// The cgroup namespace takes its root from the groups that its maker is in, so it comes after the wait.
	cmd := exec.Command("sh", "-ec", `read -r _; exec unshare --cgroup sh -euc "$0" boot "$@"`,
		file("boot.sh"), node.Name, bootID, c.plan.Parts.Root, c.Shared(""))
	for hierarchy := range groups {
		cmd.Args = append(cmd.Args, hierarchy)
	}
	cmd.Dir, cmd.Stdout, cmd.Stderr = node.dir, console, console
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setsid:       true,
		Cloneflags:   syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		Unshareflags: syscall.CLONE_NEWNS,
	}
	proceed, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	pid := []byte(strconv.Itoa(cmd.Process.Pid))
	for _, dir := range groups {
		if err := os.WriteFile(filepath.Join(dir, "cgroup.procs"), pid, 0o644); err != nil {
			return err
		}
	}
	if err := errors.Join(c.plugIn(ctx, node, cmd.Process.Pid), os.WriteFile(node.path(initFile), pid, 0o644)); err != nil {
		return err
	}
	if _, err := fmt.Fprintln(proceed); err != nil {
		return err
	}

	// A reboot and a power cut both end PID 1 with a signal.
	if err := cmd.Wait(); err != nil && cmd.ProcessState.Exited() {
		return err
	}
	return errors.Join(os.Remove(node.path(initFile)), groups.remove(ctx))
}
