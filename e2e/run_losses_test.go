package e2e

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

func TestLosingTheTerminalOrTheOutputIsLikeCtrlC(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 3))
	first, second := sim.NewGate(), sim.NewGate()
	rollout := h.NewRollout(1, sim.Sequence(sim.Succeed().Except("n-0", first.Block()).Except("n-1", second.Block()), h.Upgrade(0)))
	rollout.Spec.Strategy.Approval = v1alpha1.ApprovalPerNode
	approve := func(node string) {
		h.WaitHeld(node, "approv")
		h.Noderoll("approve", node).Expect(0)
	}

	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	h.Must(err)
	defer full.Close()
	h.StartRunWith(rollout, func(cmd *exec.Cmd) { cmd.Stdout = full }).Result().Expect(1, "no space left", "nothing was changed")

	run := h.StartRun(rollout)
	approve("n-0")
	h.WaitCall("upgrade", "n-0")
	// A dropped session hangs up more than once.
	run.Signal(syscall.SIGHUP)
	run.WaitOutput("the terminal hung up")
	run.Signal(syscall.SIGHUP)
	first.Release()
	run.Result().Expect(1, "1 completed", "The same command resumes")
	h.ExpectCordoned("n-0", false)

	reader, writer := h.Pipe()
	run = h.StartRunWith(rollout, func(cmd *exec.Cmd) { cmd.Stdout = writer })
	approve("n-1")
	h.WaitCall("upgrade", "n-1")
	h.Must(reader.Close())
	second.Release()
	run.Result().Expect(1, "the output was lost", "broken pipe")
	h.ExpectPhases(map[string]v1alpha1.Phase{"n-1": v1alpha1.PhaseCompleted})
	h.ExpectCordoned("n-1", false)

	// Nothing reads this pipe, and it is full before the run begins.
	_, writer = h.Pipe()
	h.Must(writer.SetWriteDeadline(time.Now().Add(100 * time.Millisecond)))
	if _, err := writer.Write(make([]byte, 4<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the pipe did not fill: %v", err)
	}
	run = h.StartRunWith(rollout, func(cmd *exec.Cmd) { cmd.Stdout, cmd.Stderr = writer, writer }, "--verbose")
	approve("n-2")
	run.Result().Expect(0)
}

func TestRunNeedsLittleOfItsTemporaryFolderAndNamesIt(t *testing.T) {
	h := NewHarness(t, sim.Node("n"))
	rollout, dir := h.NewRollout(1, h.Upgrade(0)), t.TempDir()
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{{Name: "say", Exec: &v1alpha1.ExecAction{Command: []string{"echo", "hello"}}}}
	h.StartRunWith(rollout, func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "TMPDIR="+dir+"/none") }).Result().Expect(1, dir+"/none", "TMPDIR")
	h.StartRunWith(rollout, h.OnTmpfs(dir, "4k")).Result().Expect(1, dir, "no space left", "Nothing was changed")
	h.Noderoll("status").Expect(0, "No rollouts")
	h.StartRunWith(rollout, h.OnTmpfs(dir, "256k")).Result().Expect(0, "1 completed")
}

func TestAStoppingRunEndsOnDeadCredentialsOrOneCtrlC(t *testing.T) {
	h := NewHarness(t, sim.Node("n"))
	gateway, kubeconfig := h.Gateway(h.Kubeconfig)
	step := sim.NewGate()
	rollout := h.NewRollout(1, sim.Sequence(step.Block(), h.Upgrade(0)))
	run := h.StartRun(rollout, "--kubeconfig", kubeconfig)
	h.WaitCall("upgrade", "n")
	run.Signal(syscall.SIGINT)
	run.WaitOutput("Stopping")
	gateway.Set(http.StatusUnauthorized)
	run.Result().Expect(1, "gave up after", "refuses the credentials", "The same command resumes")

	// Once the timeout has passed, one Ctrl-C is enough to leave, though the step is still held.
	for _, service := range []string{"planner", "hookrunner", "drainer", "upgrader"} {
		h.ExpireLease(service)
	}
	run = h.StartRun(rollout, "--timeout", "3s")
	run.WaitOutput("the --timeout of 3s has passed")
	run.Signal(syscall.SIGINT)
	run.Result().Expect(1, "same command resumes")

	step.Release()
	h.Run(rollout).Expect(0, "1 completed")
}

func TestRunGoesOnWhenItsNamespaceIsDeleted(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 2))
	step := sim.NewGate()
	run := h.StartRun(h.NewRollout(1, sim.Sequence(step.Block(), h.Upgrade(0))))
	h.WaitCall("upgrade", "n-0")
	h.Must(h.Client.Delete(h.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: SystemNamespace}}))
	run.WaitOutput("Namespace " + SystemNamespace + " was deleted")
	step.Release()
	run.Result().Expect(0, "2 completed")
}

func TestASecondRunSaysWhyItWaitsAndTakesOver(t *testing.T) {
	h := NewHarness(t, sim.Node("a"), sim.Node("b"))
	step := sim.NewGate()
	one := h.NewRollout(1, sim.Sequence(step.Block(), h.Upgrade(0)))
	other := one.DeepCopy()
	one.Spec.NodeNames, other.Spec.NodeNames, other.Name = []string{"a"}, []string{"b"}, "other"
	other.Spec.Hooks.PreDrain = v1alpha1.Actions{{Name: "here", Exec: &v1alpha1.ExecAction{Command: []string{"true"}}}}
	first := h.StartRun(one)
	h.WaitCall("upgrade", "a")

	second := h.StartRun(other)
	second.WaitOutput("another `noderoll run`")
	h.ExpectCalled("upgrade", "a")
	step.Release()
	first.Result().Expect(0, "1 completed")
	second.Result().Expect(0, "this one takes over", "1 completed")
}

func TestPipedOutputCatchesUpInOrderAfterAnOutage(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 3))
	h.StartServices().WaitLeading()
	gateway, kubeconfig := h.Gateway(h.Kubeconfig)
	step := sim.NewGate()
	run := h.StartRun(h.NewRollout(2, sim.Sequence(step.Block(), h.Upgrade(time.Second))), "--kubeconfig", kubeconfig)
	run.WaitOutput("n-0 Upgrading")
	run.WaitOutput("n-1 Upgrading")

	gateway.Set(sim.Away)
	run.WaitOutput("Waiting for the API server")
	before := len(h.read(run.stdout))
	step.Release()
	h.WaitRollout("roll", v1alpha1.PhaseCompleted)
	gateway.Set(sim.Healthy)
	caughtUp := run.Result().Expect(0, "3 completed").Stdout[before:]

	var got []time.Time
	lines := regexp.MustCompile(`(?m)^\S+ (n-\d) \w+ \((\S+)\)`).FindAllStringSubmatch(caughtUp, -1)
	for _, line := range lines {
		got = append(got, h.When(line[1], line[2]))
	}
	if len(got) < 15 || !slices.IsSortedFunc(got, time.Time.Compare) || strings.Index(caughtUp, "rollout roll Finishing") < strings.Index(caughtUp, "n-2 Completed") {
		t.Errorf("the lines are not in the order of their events:\n%s", caughtUp)
	}
}
