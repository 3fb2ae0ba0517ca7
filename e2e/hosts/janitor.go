package hosts

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// startJanitor starts a process that tidies up when its input closes: on a call of tidy, or when this process dies.
func startJanitor(dir string) (tidy func() error, err error) {
	cmd, err := inRole("janitor", dir)
	if err != nil {
		return nil, err
	}
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return func() error { return errors.Join(input.Close(), cmd.Wait()) }, cmd.Start()
}

// tidyAfterInput has no mounts or links to remove, since those end with the keeper's namespaces.
func tidyAfterInput(ctx context.Context, dir string) error {
	_, _ = io.Copy(io.Discard, os.Stdin)
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	own, err := ownCgroups()
	if err != nil {
		return err
	}
	return errors.Join(own.child(filepath.Base(dir)).remove(ctx), os.RemoveAll(dir))
}
