package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

var (
	firstSeed = flag.Uint64("chaos.first", 1, "the first seed of TestChaos")
	seeds     = flag.Uint64("chaos.seeds", 2, "how many seeds TestChaos runs")
)

const faultsPerSeed = 7

var (
	databaseNodes  = []string{"n-0", "n-2", "n-4"}
	daemonSetModes = []v1alpha1.DaemonSetMode{v1alpha1.DaemonSetsKeep, v1alpha1.DaemonSetsEvict, v1alpha1.DaemonSetsEvictAll}
)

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

	// mayFail is set by the first fault that a node may fail of. Without one, a failure ends the test.
	mayFail bool
	// remedy is what the operator first does about a failed node, and noticed holds the records that it has seen failed.
	remedy  v1alpha1.Request
	noticed map[types.UID]bool
	// onFailure is RollBack for every other seed.
	onFailure v1alpha1.NodeFailurePolicy
	// lost holds the Nodes that were deleted.
	lost map[types.UID]bool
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
				next := time.Now().Add(time.Duration(100+c.random.IntN(2500)) * time.Millisecond)
				c.keepGoing(func() bool { return time.Now().After(next) })
				c.tell(faults[i].name)
				faults[i].inject(c)
			}
			c.poll("every fault has ended", func() error {
				c.operate(c.upgrades())
				if left := c.cure(); left > 0 {
					return fmt.Errorf("%d have not", left)
				}
				return nil
			})
			c.tell("healed")
			c.Guarantees.Healed()
			c.expectCompletion()
			c.expectNothingLeft()
		})
	}
}

func newChaos(t *testing.T, seed uint64) *chaos {
	h := NewHarness(t, sim.Nodes("n", 5), sim.DaemonSet("agent"), sim.Deployment("web", 4), sim.MaxUnavailable("web", 2),
		sim.LocalStatefulSet("db", databaseNodes), sim.MaxUnavailable("db", 1))
	h.Patience = 4 * time.Minute
	// The services are small, so this trades a little memory for CPU.
	h.Env = []string{"GOGC=400"}
	h.Install()
	c := &chaos{Harness: h, random: rand.New(rand.NewPCG(seed, 0)), nats: h.NewNATSCluster()}
	c.remedy, c.noticed, c.lost = plainRetry, map[types.UID]bool{}, map[types.UID]bool{}
	c.onFailure = []v1alpha1.NodeFailurePolicy{v1alpha1.OnFailureRollBack, v1alpha1.OnFailureStay}[seed%2]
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

func pick[T any](c *chaos, choices ...T) T { return choices[c.random.IntN(len(choices))] }

func (c *chaos) newRollout() *v1alpha1.NodeRollout {
	c.rollouts++
	rollout := c.NewRollout(2+c.random.Int32N(2), sim.Sleep(time.Second))
	rollout.Name, rollout.Spec.Target = fmt.Sprint("roll-", c.rollouts), nil
	rollout.Spec.Strategy.MaxFailed = c.random.Int32N(2)
	rollout.Spec.Drain.DaemonSets = pick(c, daemonSetModes...)
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{pick(c, c.HTTP("before", sim.Sleep(300*time.Millisecond)), c.Job("before"))}
	rollout.Spec.Upgrade.Steps = append(rollout.Spec.Upgrade.Steps, c.step())
	rollout.Spec.Upgrade.OnFailure = c.onFailure
	rollout.Spec.Upgrade.Rollback = v1alpha1.Actions{pick(c, c.HTTP("undo", sim.Sleep(300*time.Millisecond)), c.Host("undo", "true"))}
	return rollout
}

// step is a rollout's second step. Its pod may be slow to start, which gives a fault time to come in between.
func (c *chaos) step() v1alpha1.Action {
	return pick(c, c.Host("step", "true"), c.jobStep(), c.jobStep(sim.StartAfter(time.Second)))
}

func (c *chaos) jobStep(options ...sim.PodOption) v1alpha1.Action {
	step := c.Job("step", options...)
	step.Job.OnNode = true
	return step
}

func (c *chaos) allRollouts() []v1alpha1.NodeRollout {
	var rollouts v1alpha1.NodeRolloutList
	c.Must(c.Client.List(c.t.Context(), &rollouts))
	return rollouts.Items
}

func (c *chaos) upgrades() []v1alpha1.NodeUpgrade {
	var upgrades v1alpha1.NodeUpgradeList
	c.Must(c.Client.List(c.t.Context(), &upgrades))
	return upgrades.Items
}

// working returns a rollout that is under way, and makes one if there is none.
func (c *chaos) working() *v1alpha1.NodeRollout {
	for _, rollout := range c.allRollouts() {
		if !hasEnded(rollout.Status.Phase) && rollout.Annotations[v1alpha1.AnnotationAborted] == "" && rollout.DeletionTimestamp == nil {
			return &rollout
		}
	}
	rollout := c.newRollout()
	c.Must(c.Client.Create(c.t.Context(), rollout))
	return rollout
}

// poll is Eventually at a slower pace. Listing the records ten times a second would be a good part of a seed's cost.
func (c *chaos) poll(what string, check func() error) {
	c.Eventually(what, func() error {
		err := check()
		if err != nil {
			time.Sleep(300 * time.Millisecond)
		}
		return err
	})
}

// keepGoing lets time go by until done, with work under way, failed nodes seen to, and faults ending as they fall due.
func (c *chaos) keepGoing(done func() bool) {
	c.poll("the next fault is due", func() error {
		c.working()
		c.cure()
		if c.mayFail {
			c.operate(c.upgrades())
		}
		if !done() {
			return context.DeadlineExceeded
		}
		return nil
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
