// Package ledger stores who holds a slot, for all rollouts, in one object. A slot
// is written with a resourceVersion check before its node starts, so two planners
// cannot both give away the last slot.
package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// Name is that of the ConfigMap.
	Name = "noderoll-ledger"
	key  = "ledger.json"
	// format goes up only with a change that an earlier release must not overwrite.
	format = 1
)

// Slots holds each slot under its node's name. A node has at most one, and so belongs to one rollout.
type Slots map[string]Slot

// Slot is one node's right to be out of service.
type Slot struct {
	// Upgrade is the UID of the NodeUpgrade that holds it.
	Upgrade types.UID `json:"upgrade"`
	// After is the length of that record's history when the slot was given. Once the history is longer, the node has started.
	After int32 `json:"after"`
	// Reserves holds, for each budget as namespace/name, the pods that stay down until the node is back.
	Reserves map[string]int32 `json:"reserves,omitempty"`
}

// Ended lists, by a rollout's UID, the nodes that must not go through it again. Each is the end of its Node's UID.
type Ended map[types.UID][]string

// Equal reports whether two list the same nodes.
func (e Ended) Equal(other Ended) bool { return maps.EqualFunc(e, other, slices.Equal) }

// Ledger is the stored object.
type Ledger struct {
	Format int   `json:"format"`
	Slots  Slots `json:"slots"`
	Ended  Ended `json:"ended,omitempty"`

	stored metav1.ObjectMeta
}

// Read returns the ledger, which is empty when there is none.
func Read(ctx context.Context, reader client.Reader, namespace string) (Ledger, error) {
	stored := corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: Name}}
	if err := reader.Get(ctx, client.ObjectKeyFromObject(&stored), &stored); err != nil && !apierrors.IsNotFound(err) {
		return Ledger{}, fmt.Errorf("read the ledger: %w", err)
	}
	return Decode(&stored)
}

// Decode opens a stored ledger.
func Decode(stored *corev1.ConfigMap) (Ledger, error) {
	l := Ledger{Format: format, stored: stored.ObjectMeta}
	if text := stored.Data[key]; text != "" {
		if err := json.Unmarshal([]byte(text), &l); err != nil {
			return Ledger{}, fmt.Errorf("ConfigMap %s/%s is damaged (%w); delete it, and the planner rebuilds it from the NodeUpgrades", stored.Namespace, Name, err)
		}
	}
	if l.Format != format {
		return Ledger{}, fmt.Errorf("ConfigMap %s/%s has format %d and this release reads format %d; use the release that wrote it", stored.Namespace, Name, l.Format, format)
	}
	if l.Slots == nil {
		l.Slots = Slots{}
	}
	return l, nil
}

// Write replaces the slots. It fails if anyone has written since this ledger was read.
func (l Ledger) Write(ctx context.Context, writer client.Writer, slots Slots) (Ledger, error) {
	l.Slots = slots
	text, err := json.Marshal(l)
	if err != nil {
		return Ledger{}, err
	}
	stored := &corev1.ConfigMap{ObjectMeta: *l.stored.DeepCopy(), Data: map[string]string{key: string(text)}}
	if stored.ResourceVersion == "" {
		err = writer.Create(ctx, stored)
	} else {
		err = writer.Update(ctx, stored)
	}
	if err != nil {
		return Ledger{}, fmt.Errorf("write the ledger: %w", err)
	}
	l.stored = stored.ObjectMeta
	return l, nil
}

// Equal reports whether two sets of slots are the same.
func (s Slots) Equal(other Slots) bool {
	return maps.EqualFunc(s, other, func(a, b Slot) bool {
		return a.Upgrade == b.Upgrade && a.After == b.After && maps.Equal(a.Reserves, b.Reserves)
	})
}
