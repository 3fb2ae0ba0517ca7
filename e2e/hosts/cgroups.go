package hosts

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// cgroups is one group's directory in each hierarchy, by the hierarchy's mount option, such as "cpu,cpuacct".
type cgroups map[string]string

// ownCgroups returns this process's groups. Nodes go below them, so that its limits hold for them too.
func ownCgroups() (cgroups, error) {
	listing, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	own := cgroups{}
	for line := range strings.Lines(string(listing)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if dir := filepath.Join("/sys/fs/cgroup", strings.TrimPrefix(fields[1], "name="), fields[2]); fields[1] != "" && exists(dir) {
			own[fields[1]] = dir
		}
	}
	if own["memory"] == "" || own["name=systemd"] == "" {
		return nil, errors.New("they need cgroup v1, and do not support cgroup v2; boot with systemd.unified_cgroup_hierarchy=0")
	}
	return own, nil
}

func (c cgroups) child(name string) cgroups {
	child := cgroups{}
	for hierarchy, dir := range c {
		child[hierarchy] = filepath.Join(dir, name)
	}
	return child
}

func (c cgroups) create() error {
	for _, dir := range c {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}
	// A new cpuset is empty, and takes no process.
	for _, name := range []string{"cpuset.cpus", "cpuset.mems"} {
		inherited, err := os.ReadFile(filepath.Join(c["cpuset"], "..", name))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(c["cpuset"], name), inherited, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// remove waits for the last process to leave, and removes the groups with all below them.
func (c cgroups) remove(ctx context.Context) error {
	return eventually(ctx, func() error {
		var dirs []string
		for _, top := range c {
			// A group that vanishes meanwhile needs no removing.
			_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error {
				if entry != nil && entry.IsDir() {
					dirs = append(dirs, path)
				}
				return nil
			})
		}
		for _, dir := range slices.Backward(dirs) {
			if err := syscall.Rmdir(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return &fs.PathError{Op: "rmdir", Path: dir, Err: err}
			}
		}
		return nil
	})
}
