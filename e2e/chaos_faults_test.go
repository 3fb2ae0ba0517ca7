package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

var faults = []struct {
	name   string
	inject func(*chaos)
}{
	{"kill -9 of a leader", (*chaos).killLeader},
	{"kill -9 of another leader", (*chaos).killLeader},
	{"a frozen leader", (*chaos).freezeLeader},
	{"NATS loses its leader", func(c *chaos) { c.killNATS(1) }},
	{"NATS loses its quorum", func(c *chaos) { c.killNATS(2) }},
	{"NATS loses all its data", (*chaos).wipeNATS},
	{"the API server is away", func(c *chaos) { c.breakAPI(sim.Away) }},
	{"the API server throttles", func(c *chaos) { c.breakAPI(http.StatusTooManyRequests) }},
	{"the API server answers 403", func(c *chaos) { c.breakAPI(http.StatusForbidden) }},
	{"duplicate, late and reordered events", (*chaos).replayEvents},
	{"a pause", (*chaos).pause},
	{"an abort", func(c *chaos) { c.annotate(c.working(), v1alpha1.AnnotationAborted, `"chaos"`) }},
	{"a deletion", func(c *chaos) { c.Must(c.Client.Delete(c.t.Context(), c.working())) }},
	{"a second rollout", func(c *chaos) { c.Must(c.Client.Create(c.t.Context(), c.newRollout())) }},
	{"two runs at once", (*chaos).runTwice},
	{"a step fails, and is retried", func(c *chaos) { c.breakStep(c.failingStep(), plainRetry) }},
	{"a step fails, and its node is released", func(c *chaos) { c.breakStep(c.failingStep(), plainRelease) }},
	{"a step fails, and its node is rolled back", func(c *chaos) { c.breakStep(c.failingStep(), plainRollback) }},
	{"a step times out", func(c *chaos) {
		c.breakStep(c.hangingStep(), pick(c, plainRetry, plainRollback, plainRelease, forcedRelease))
	}},
	{"an abort, and a forced release in mid-step", (*chaos).abortAndForceRelease},
	{"someone uncordons a node", (*chaos).uncordon},
	{"a Node is deleted", (*chaos).deleteNode},
	{"a Node is replaced", (*chaos).replaceNode},
	{"the spec is edited", (*chaos).editDrainAndSteps},
	{"admission refuses a write", (*chaos).refuseWrite},
}

// leader returns the replica that last held a random service's Lease, and who holds that now.
func (c *chaos) leader() (*Server, string) {
	service := c.random.IntN(len(serviceNames))
	pair, holder := c.replicas[2*service:2*service+2], c.LeaseHolder(serviceNames[service])
	c.tell("  of the " + serviceNames[service])
	if strings.Contains(pair[1].Log(), fmt.Sprintf("%q", holder)) {
		return pair[1], holder
	}
	return pair[0], holder
}

func (c *chaos) killLeader() {
	leader, _ := c.leader()
	leader.Kill()
	leader.launch()
}

func (c *chaos) freezeLeader() {
	leader, holder := c.leader()
	frozen := leader.Process
	frozen.Signal(syscall.SIGSTOP)
	var succeeded time.Time
	c.cures = append(c.cures, cure{func() bool {
		if now := c.LeaseHolder(leader.Name); succeeded.IsZero() && now != holder && now != "" {
			succeeded = time.Now()
		}
		return frozen.Err() != nil || !succeeded.IsZero() && time.Since(succeeded) > time.Second
	}, func() {
		c.tell("the frozen " + leader.Name + " wakes")
		frozen.Signal(syscall.SIGCONT)
	}})
}

// killNATS begins with the server that leads the event stream.
func (c *chaos) killNATS(count int) {
	var info struct{ Cluster struct{ Leader string } }
	if answer, err := c.conn.Request("$JS.API.STREAM.INFO."+eventStream, nil, time.Second); err == nil {
		c.Must(json.Unmarshal(answer.Data, &info))
	}
	first := max(0, slices.IndexFunc(c.nats.Servers, func(server *Server) bool { return server.Name == info.Cluster.Leader }))
	for i := range count {
		c.nats.Servers[(first+i)%3].Kill()
	}
	c.cureWithin(6, c.nats.Start)
}

func (c *chaos) overhear() {
	// While NATS is down there is nothing new to hear.
	if _, messages, err := storedEvents(c.t.Context(), c.conn); err == nil {
		c.overheard = append(c.overheard, messages...)
	}
}

func (c *chaos) wipeNATS() {
	c.overhear()
	c.nats.Wipe(c.nats.Servers...)
	c.cureWithin(3, c.nats.Start)
}

// replayEvents sends recent events again, shuffled, as soon as NATS can take them.
func (c *chaos) replayEvents() {
	c.overhear()
	recent := slices.Clone(c.overheard[max(0, len(c.overheard)-40):])
	c.random.Shuffle(len(recent), func(i, j int) { recent[i], recent[j] = recent[j], recent[i] })
	c.cures = append(c.cures, cure{func() bool {
		for ; len(recent) > 0; recent = recent[1:] {
			again := &nats.Msg{Subject: recent[0].Subject(), Data: recent[0].Data(), Header: maps.Clone(recent[0].Headers())}
			again.Header.Del(nats.MsgIdHdr)
			again.Header.Set(replayHeader, "true")
			if _, err := c.conn.RequestMsg(again, 500*time.Millisecond); err != nil {
				return false
			}
		}
		return true
	}, func() {}})
}

func (c *chaos) breakAPI(fault int32) {
	c.gateway.Set(fault)
	// Long enough, at times, to cost every service its Lease.
	c.cureWithin(14, func() { c.gateway.Set(sim.Healthy) })
}

// annotate takes the value as JSON. A rollout that has been deleted since needs nothing.
func (c *chaos) annotate(rollout *v1alpha1.NodeRollout, key, value string) {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, key, value))
	c.Must(client.IgnoreNotFound(c.Client.Patch(c.t.Context(), rollout, patch)))
}

func (c *chaos) pause() {
	rollout := c.working()
	c.annotate(rollout, v1alpha1.AnnotationPaused, `"chaos"`)
	c.cureWithin(6, func() { c.annotate(rollout, v1alpha1.AnnotationPaused, "null") })
}

// runTwice replaces the services with two `noderoll run`s that fight for the Leases, and then kills those.
func (c *chaos) runTwice() {
	for _, replica := range c.replicas {
		replica.Kill()
	}
	for _, service := range serviceNames {
		c.ExpireLease(service)
	}
	rollout, before := c.newRollout(), len(c.Actions.Calls("/upgrade"))
	rollout.Name = c.working().Name
	other := rollout
	if c.random.IntN(2) == 0 {
		other = c.newRollout()
	}
	first, second := c.File(rollout), c.File(other)
	runs := []*CLI{c.StartNoderoll("run", "--yes", "-f", first), c.StartNoderoll("run", "--yes", "-f", second)}
	// A pause or an older rollout may keep both from starting a node.
	limit := time.Now().Add(10 * time.Second)
	c.Until("a run has got somewhere", func() bool {
		c.cure()
		return len(c.Actions.Calls("/upgrade")) > before+1 || time.Now().After(limit)
	})
	for _, run := range runs {
		run.Kill()
	}
	for _, replica := range c.replicas {
		replica.launch()
	}
}
