// Package gate asks Prometheus and Alertmanager whether nodes may start. It asks in the background,
// so that a slow server holds new nodes and nothing else.
package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/webclient"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/internal/wake"
)

// The reasons for which a gate holds.
const (
	ReasonClosed = "GateClosed"
	ReasonError  = "GateError"
)

const (
	pollInterval = 5 * time.Second
	// passTTL is how long a pass counts while the next answer is awaited.
	passTTL = 2 * pollInterval
	// forgetAfter ends the polling for a gate that no rollout has asked about.
	forgetAfter = 30 * time.Second
)

// Keeper holds the latest answer of each gate that is in use.
type Keeper struct {
	secrets webclient.Secrets
	changed func()
	added   wake.Signal

	mu sync.Mutex
	// answers is keyed by a gate as JSON.
	answers map[string]*answer
}

type answer struct {
	gate api.Gate
	// wanted is when a rollout last needed the answer, and asked is when the latest query was sent.
	wanted, asked time.Time
	pending       bool
	// at is when the query behind this answer was sent. It is zero before the first answer.
	at     time.Time
	result string
	err    error
}

// New returns a Keeper that reads tokens in a namespace, and calls changed after each answer.
func New(secrets client.Reader, namespace string, changed func()) *Keeper {
	return &Keeper{secrets: webclient.Secrets{Reader: secrets, Namespace: namespace}, changed: changed, added: wake.NewSignal(), answers: map[string]*answer{}}
}

// Holds returns a blocker for each gate that is not known to pass. It never waits.
func (k *Keeper) Holds(gates []api.Gate) (holds []api.Blocker) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, gate := range gates {
		encoded, _ := json.Marshal(gate) // API types always encode
		key, server, opens := string(encoded), "Prometheus", "its query has no result"
		if gate.Alertmanager != nil {
			server, opens = "Alertmanager", "every such alert is resolved or silenced"
		}
		if k.answers[key] == nil {
			k.answers[key] = &answer{gate: gate}
			k.added.Raise()
		}
		last, hold := k.answers[key], api.Blocker{Reason: ReasonError}
		last.wanted = time.Now()
		switch {
		case last.err != nil:
			hold.Message = fmt.Sprintf("Gate %s cannot be checked: %s Nodes start when %s answers.", gate.Name, prose.Sentence(prose.Head(prose.Line(last.err.Error()), 400)), server)
		case last.result != "":
			hold = api.Blocker{Reason: ReasonClosed, Message: fmt.Sprintf("Gate %s is closed by %s. Nodes start when %s.", gate.Name, last.result, opens)}
		case time.Since(last.at) > passTTL:
			hold.Message = fmt.Sprintf("Gate %s has no recent answer. Nodes start when %s gives one.", gate.Name, server)
		default:
			continue
		}
		holds = append(holds, hold)
	}
	return holds
}

// Run asks until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	var querying sync.WaitGroup
	defer querying.Wait()
	for k.added.Wait(ctx, nil, time.Second) == nil {
		k.mu.Lock()
		for key, last := range k.answers {
			if time.Since(last.wanted) > forgetAfter {
				delete(k.answers, key)
			} else if !last.pending && time.Since(last.asked) >= max(pollInterval, webclient.RetryAfter(last.err)) {
				last.pending, last.asked = true, time.Now()
				querying.Go(func() { k.refresh(ctx, last) })
			}
		}
		k.mu.Unlock()
	}
}

func (k *Keeper) refresh(ctx context.Context, last *answer) {
	result, err := k.query(ctx, &last.gate)
	k.mu.Lock()
	last.pending, last.at, last.result, last.err = false, last.asked, result, err
	k.mu.Unlock()
	k.changed()
}
