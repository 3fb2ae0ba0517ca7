package version

import (
	"runtime"
	"runtime/debug"
	"testing"
)

func TestTheVersionComesFromTheReleaseOrElseTheModule(t *testing.T) {
	commit := debug.BuildSetting{Key: "vcs.revision", Value: "0123456789abcdef0123"}
	for _, test := range []struct {
		release, module string
		settings        []debug.BuildSetting
		want            string
	}{
		{"1.2.3", "v0.0.0-2026", []debug.BuildSetting{commit, {Key: "vcs.modified", Value: "false"}}, "1.2.3 (commit 0123456789ab, "},
		{"", "v1.2.3", nil, "v1.2.3 ("},
		{"", "(devel)", []debug.BuildSetting{commit, {Key: "vcs.modified", Value: "true"}}, "devel (commit 0123456789ab with changes, "},
		{"", "", nil, "devel ("},
	} {
		got := describe(test.release, &debug.BuildInfo{Main: debug.Module{Version: test.module}, Settings: test.settings}).String()
		if want := test.want + runtime.Version() + ", " + runtime.GOOS + "/" + runtime.GOARCH + ")"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
