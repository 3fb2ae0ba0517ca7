package toolchain

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnOldCommitIsExtractedUnlessTheCloneIsShallow(t *testing.T) {
	full, shallow := t.TempDir(), t.TempDir()
	git := func(args ...string) string {
		t.Helper()
		out, err := run(t.Context(), full, "env", append([]string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "git", "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	git("init")
	for _, version := range []string{"old", "new"} {
		if err := os.WriteFile(filepath.Join(full, "version"), []byte(version), 0o644); err != nil {
			t.Fatal(err)
		}
		git("add", "version")
		git("commit", "--message="+version)
	}
	old := git("rev-parse", "HEAD~")
	git("clone", "--depth=1", "file://"+full, shallow)

	dir := t.TempDir()
	if err := extractCommit(t.Context(), full, old, dir); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(filepath.Join(dir, "version")); string(got) != "old" {
		t.Errorf("extracted %q, %v; want the old file", got, err)
	}
	if err := extractCommit(t.Context(), shallow, old, t.TempDir()); err == nil || !strings.Contains(err.Error(), "git fetch --unshallow") {
		t.Errorf("in a shallow clone, got %v; want the way to deepen it", err)
	}
}
