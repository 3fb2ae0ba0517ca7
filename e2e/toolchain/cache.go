// Package toolchain finds, fetches or builds the programs that tests run.
//
// What does not depend on the checkout is kept in the user's cache directory,
// so a fresh clone does not build etcd again. Any number of processes may use
// the package at once.
package toolchain

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// EnvCache names the directory that holds fetched and built tools.
const EnvCache = "NODEROLL_CACHE"

// Root returns the checkout that the working directory is in.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for !exists(filepath.Join(dir, "e2e", "toolchain")) {
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("the working directory is not inside a noderoll checkout")
		}
		dir = parent
	}
	return dir, nil
}

func cacheDir() (string, error) {
	if dir := os.Getenv(EnvCache); dir != "" {
		return filepath.Abs(dir)
	}
	if dir, err := os.UserCacheDir(); err == nil {
		return filepath.Join(dir, "noderoll"), nil
	}
	root, err := Root()
	return filepath.Join(root, ".cache"), err
}

// cached returns the cache's directory for key, calling fill if there is none.
// The directory appears whole or not at all.
func cached(key string, fill func(dir string) error) (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, key)
	return dir, withLock(dir+".lock", func() error {
		if exists(dir) {
			return nil
		}
		partial := dir + ".partial"
		if err := os.RemoveAll(partial); err != nil {
			return err
		}
		if err := os.Mkdir(partial, 0o755); err != nil {
			return err
		}
		defer os.RemoveAll(partial)
		if err := fill(partial); err != nil {
			return err
		}
		return os.Rename(partial, dir)
	})
}

// withLock uses flock because the kernel releases it when its holder is killed.
func withLock(path string, work func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", path, err)
	}
	return work()
}

// Link makes the program at path available as .cache/bin/NAME in the checkout.
func Link(path string) error {
	root, err := Root()
	if err != nil {
		return err
	}
	link := filepath.Join(root, ".cache", "bin", filepath.Base(path))
	if err := os.MkdirAll(filepath.Dir(link), 0o755); err != nil {
		return err
	}
	partial := fmt.Sprintf("%s.%d", link, os.Getpid())
	if err := os.Symlink(path, partial); err != nil {
		return err
	}
	return os.Rename(partial, link)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func announce(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
}

func run(ctx context.Context, dir, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
