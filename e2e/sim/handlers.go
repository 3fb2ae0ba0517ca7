package sim

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/noderoll/noderoll/schemas"
)

func Respond(status int) Handler { return func(context.Context, Call) int { return status } }
func Succeed() Handler           { return Respond(http.StatusOK) }
func Fail() Handler              { return Respond(http.StatusInternalServerError) }

// Sleep succeeds d after the event first arrived, so sending it again does not
// start the work again.
func Sleep(d time.Duration) Handler {
	return func(ctx context.Context, call Call) int {
		select {
		case <-time.After(time.Until(call.FirstAt.Add(d))):
			return http.StatusOK
		case <-ctx.Done():
			return http.StatusServiceUnavailable
		}
	}
}

// Sequence runs handlers in order, until one answers anything but 200.
func Sequence(handlers ...Handler) Handler {
	return func(ctx context.Context, call Call) int {
		for _, handler := range handlers {
			if status := handler(ctx, call); status != http.StatusOK {
				return status
			}
		}
		return http.StatusOK
	}
}

// Except answers one node with another handler.
func (h Handler) Except(node string, other Handler) Handler {
	return func(ctx context.Context, call Call) int {
		if call.Node == node {
			return other(ctx, call)
		}
		return h(ctx, call)
	}
}

// Upgrade takes d, then has the node's kubelet report the cluster's Version.
func (c *Cluster) Upgrade(d time.Duration) Handler {
	return c.UpgradeTo(c.Version, func(string) time.Duration { return d })
}

// UpgradeTo is Upgrade with any version, and a time for each node.
func (c *Cluster) UpgradeTo(version string, takes func(node string) time.Duration) Handler {
	return func(ctx context.Context, call Call) int {
		if status := Sleep(takes(call.Node))(ctx, call); status != http.StatusOK {
			return status
		}
		if err := c.SetKubeletVersion(ctx, call.Node, version); err != nil {
			return http.StatusInternalServerError
		}
		return http.StatusOK
	}
}

// UpgradeAsAsked is UpgradeTo with the version that each call asks for.
func (c *Cluster) UpgradeAsAsked(takes func(node string) time.Duration) Handler {
	return func(ctx context.Context, call Call) int {
		var asked schemas.ActionData
		if json.Unmarshal(call.Data, &asked) != nil {
			return http.StatusBadRequest
		}
		return c.UpgradeTo(asked.ToVersion, takes)(ctx, call)
	}
}

// Gate holds calls until the test releases them.
type Gate struct {
	once sync.Once
	open chan struct{}
}

func NewGate() *Gate { return &Gate{open: make(chan struct{})} }

// Release lets the waiting calls, and all later ones, succeed.
func (g *Gate) Release() { g.once.Do(func() { close(g.open) }) }

// Block keeps the request open until Release.
func (g *Gate) Block() Handler {
	return func(ctx context.Context, _ Call) int {
		select {
		case <-g.open:
			return http.StatusOK
		case <-ctx.Done():
			return http.StatusServiceUnavailable
		}
	}
}

// AskAgain answers 202 until Release.
func (g *Gate) AskAgain() Handler {
	return func(context.Context, Call) int {
		select {
		case <-g.open:
			return http.StatusOK
		default:
			return http.StatusAccepted
		}
	}
}
