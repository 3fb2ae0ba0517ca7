package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

var (
	firstSeed = flag.Uint64("chaos.first", 1, "the first seed of TestChaos")
	seeds     = flag.Uint64("chaos.seeds", 2, "how many seeds TestChaos runs")
)

const faultsPerSeed = 7

// chaos is noderoll as the chart runs it, always with a rollout under way.
type chaos struct {
	*Harness
	random   *rand.Rand
	nats     *NATSCluster
	conn     *nats.Conn
	gateway  *sim.Gateway
	replicas []*Server
	// overheard holds events from every incarnation of the stream, to send again.
	overheard []jetstream.Msg
	// cures holds what ends the faults in force.
	cures    []cure
	rollouts int
	story    []string
}

type cure struct {
	due   func() bool
	apply func()
}

// A seed fixes which faults come, and in what order. Where each strikes also depends on timing.
func TestChaos(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			c := newChaos(t, seed)
			for _, i := range c.random.Perm(len(faults))[:faultsPerSeed] {
				c.pass(time.Duration(300+c.random.IntN(3000)) * time.Millisecond)
				c.tell(faults[i].name)
				faults[i].inject(c)
			}
			c.Until("every fault has ended", func() bool { return c.cure() == 0 })
			c.tell("healed")
			c.Guarantees.Healed()
			c.expectCompletion()
		})
	}
}

func newChaos(t *testing.T, seed uint64) *chaos {
	h := NewHarness(t, sim.Nodes("n", 6), sim.DaemonSet("agent"), sim.Deployment("web", 6), sim.MaxUnavailable("web", 2),
		sim.LocalStatefulSet("db", []string{"n-0", "n-2", "n-4"}), sim.MaxUnavailable("db", 1))
	h.Patience = 4 * time.Minute
	h.Install()
	c := &chaos{Harness: h, random: rand.New(rand.NewPCG(seed, 0)), nats: h.NewNATSCluster()}
	t.Cleanup(func() {
		t.Logf("Seed %d; `make chaos FIRST=%[1]d SEEDS=1` runs it again.\n%s", seed, strings.Join(c.story, "\n"))
	})
	c.nats.Start()
	var err error
	c.gateway, err = h.NewGateway()
	h.Must(err)
	t.Cleanup(c.gateway.Close)
	for _, service := range serviceNames {
		kubeconfig, err := c.gateway.Reroute(h.ServiceKubeconfig(service))
		h.Must(err)
		for range 2 {
			c.replicas = append(c.replicas, h.StartService(service, c.nats.URL, "--kubeconfig="+kubeconfig))
		}
	}
	c.nats.Servers[0].WaitReady()
	c.conn = (&Services{NATS: c.nats.Servers[0], NATSURL: c.nats.URL}).NATSAs("auditor")
	h.Must(h.Client.Create(h.Context(), c.newRollout()))
	h.Until("the first node is being upgraded", func() bool { return len(h.Actions.Calls("/upgrade")) > 0 })
	return c
}

func (c *chaos) tell(what string) {
	c.story = append(c.story, fmt.Sprintf("%s %s", time.Now().Format("15:04:05.000"), what))
}

func (c *chaos) newRollout() *v1alpha1.NodeRollout {
	c.rollouts++
	rollout := c.NewRollout(2+c.random.Int32N(2), sim.Sleep(time.Second))
	rollout.Name, rollout.Spec.Target = fmt.Sprint("roll-", c.rollouts), nil
	rollout.Spec.Drain.DaemonSets = []v1alpha1.DaemonSetMode{v1alpha1.DaemonSetsKeep, v1alpha1.DaemonSetsEvict, v1alpha1.DaemonSetsEvictAll}[c.rollouts%3]
	step := c.Job("step")
	step.Job.OnNode = true
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{c.HTTP("before", sim.Sleep(300*time.Millisecond))}
	rollout.Spec.Upgrade.Steps = append(rollout.Spec.Upgrade.Steps, step)
	return rollout
}

func (c *chaos) unfinished() []v1alpha1.NodeRollout {
	var rollouts v1alpha1.NodeRolloutList
	c.Must(c.Client.List(c.t.Context(), &rollouts))
	return slices.DeleteFunc(rollouts.Items, func(rollout v1alpha1.NodeRollout) bool {
		return rollout.Status.Phase == v1alpha1.PhaseCompleted || rollout.Status.Phase == v1alpha1.PhaseAborted
	})
}

// working returns a rollout that is under way, and makes one if there is none.
func (c *chaos) working() *v1alpha1.NodeRollout {
	for _, rollout := range c.unfinished() {
		if rollout.Annotations[v1alpha1.AnnotationAborted] == "" && rollout.DeletionTimestamp == nil {
			return &rollout
		}
	}
	rollout := c.newRollout()
	c.Must(c.Client.Create(c.t.Context(), rollout))
	return rollout
}

// pass lets time go by, with work under way and faults ending as they fall due.
func (c *chaos) pass(d time.Duration) {
	until := time.Now().Add(d)
	c.Until("the pause is over", func() bool {
		c.working()
		c.cure()
		return time.Now().After(until)
	})
}

// cure ends the faults that are due, and counts the others.
func (c *chaos) cure() int {
	c.cures = slices.DeleteFunc(c.cures, func(cure cure) bool {
		due := cure.due()
		if due {
			cure.apply()
		}
		return due
	})
	return len(c.cures)
}

func (c *chaos) cureWithin(seconds int, apply func()) {
	at := time.Now().Add(time.Duration(500+c.random.IntN(1000*seconds)) * time.Millisecond)
	c.cures = append(c.cures, cure{func() bool { return time.Now().After(at) }, apply})
}

func (c *chaos) expectCompletion() {
	c.Eventually("every rollout has ended", func() error {
		var upgrades v1alpha1.NodeUpgradeList
		c.Must(c.Client.List(c.t.Context(), &upgrades))
		for _, upgrade := range upgrades.Items {
			if upgrade.Status.Phase == v1alpha1.PhaseFailed {
				c.t.Fatalf("%s failed: %s", upgrade.Name, upgrade.Status.Message)
			}
			if len(upgrade.Finalizers) > 0 || upgrade.Status.Phase != v1alpha1.PhaseCompleted && upgrade.Status.Phase != v1alpha1.PhaseSkipped {
				return fmt.Errorf("%s is %s", upgrade.Name, upgrade.Status.Phase)
			}
			rollout := &v1alpha1.NodeRollout{}
			if c.Client.Get(c.t.Context(), client.ObjectKey{Name: upgrade.Spec.Rollout}, rollout) == nil &&
				rollout.Status.Phase == v1alpha1.PhaseCompleted && upgrade.Status.Phase == v1alpha1.PhaseSkipped {
				c.t.Fatalf("%s was skipped: %s", upgrade.Name, upgrade.Status.Message)
			}
		}
		if left := c.unfinished(); len(left) > 0 {
			return fmt.Errorf("%s is %s: %s", left[0].Name, left[0].Status.Phase, left[0].Status.Message)
		}
		return nil
	})
	c.tell("complete")
	c.ExpectPublished(c.conn)
	c.ExpectUpgradedOnce("upgrade")
}
