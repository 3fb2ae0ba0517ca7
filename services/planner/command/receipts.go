package command

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	receiptsName = "noderoll-commands"
	// receiptsKept is per command, so that a flood of one cannot make another's be forgotten.
	receiptsKept = 250
)

// receipt says that a command was accepted. The broker's own deduplication would not outlive its data.
type receipt struct {
	Key     string `json:"key"`
	Rollout string `json:"rollout,omitempty"`
	Node    string `json:"node,omitempty"`
}

// readReceipts returns the ConfigMap, which has one list for each command, and this command's list, oldest first.
func (d *desk) readReceipts(ctx context.Context, o order) (*corev1.ConfigMap, []receipt, error) {
	stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: d.settings.Namespace, Name: receiptsName}}
	if err := d.api.Get(ctx, client.ObjectKeyFromObject(stored), stored); client.IgnoreNotFound(err) != nil {
		return nil, nil, err
	}
	var receipts []receipt
	if text := stored.Data[string(o.name)]; text != "" {
		if err := json.Unmarshal([]byte(text), &receipts); err != nil {
			return nil, nil, reject(unavailable, "ConfigMap %s/%s is damaged (%v); delete it", stored.Namespace, stored.Name, err)
		}
	}
	return stored, receipts, nil
}

func (d *desk) receiptFor(ctx context.Context, o order) (*receipt, error) {
	_, receipts, err := d.readReceipts(ctx, o)
	key := o.key()
	if i := slices.IndexFunc(receipts, func(kept receipt) bool { return kept.Key == key }); i >= 0 {
		return &receipts[i], nil
	}
	return nil, err
}

func (d *desk) keepReceipt(ctx context.Context, o order, done outcome) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultBackoff, raced, func() error {
		stored, receipts, err := d.readReceipts(ctx, o)
		if err != nil {
			return err
		}
		receipts = append(receipts, receipt{Key: o.key(), Rollout: done.rollout, Node: done.node})
		text, err := json.Marshal(receipts[max(0, len(receipts)-receiptsKept):])
		if err != nil {
			return err
		}
		if stored.Data == nil {
			stored.Data = map[string]string{}
		}
		stored.Data[string(o.name)] = string(text)
		if stored.ResourceVersion == "" {
			return d.api.Create(ctx, stored)
		}
		return d.api.Update(ctx, stored)
	})
}
