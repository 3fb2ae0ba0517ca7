package hosts

import (
	"context"
	"errors"
	"time"
)

// eventually waits until check passes. If the context ends first, it returns the last failure.
func eventually(ctx context.Context, check func() error) error {
	for err := check(); err != nil; err = check() {
		select {
		case <-ctx.Done():
			return errors.Join(context.Cause(ctx), err)
		case <-time.After(200 * time.Millisecond):
		}
	}
	return nil
}

var errNotYet = errors.New("the condition does not hold")

func until(ctx context.Context, holds func() bool) error {
	return eventually(ctx, func() error {
		if !holds() {
			return errNotYet
		}
		return nil
	})
}
