// Package version says which build of noderoll is running.
package version

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by the linker in a release build; see e2e/release.
var release string

// Info describes a build.
type Info struct {
	// Version is the release's, or else the module version that Go recorded, or else "devel".
	Version string `json:"version"`
	// Revision is the git commit. It is empty if the build was not made in a checkout.
	Revision string `json:"revision"`
	// Modified is true if the checkout had uncommitted changes.
	Modified  bool   `json:"modified"`
	GoVersion string `json:"goVersion"`
	Platform  string `json:"platform"`
}

// Get describes the running program.
func Get() Info {
	build, _ := debug.ReadBuildInfo()
	return describe(release, cmp.Or(build, &debug.BuildInfo{}))
}

func describe(release string, build *debug.BuildInfo) Info {
	module := build.Main.Version
	if module == "(devel)" {
		module = ""
	}
	info := Info{Version: cmp.Or(release, module, "devel"), GoVersion: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	for _, setting := range build.Settings {
		switch setting.Key {
		case "vcs.revision":
			info.Revision = setting.Value
		case "vcs.modified":
			info.Modified = setting.Value == "true"
		}
	}
	return info
}

// String returns text such as "1.2.3 (commit 0123456789ab, go1.26.0, linux/amd64)".
func (i Info) String() string {
	commit := ""
	if i.Revision != "" {
		commit = fmt.Sprintf("commit %.12s", i.Revision)
		if i.Modified {
			commit += " with changes"
		}
		commit += ", "
	}
	return fmt.Sprintf("%s (%s%s, %s)", i.Version, commit, i.GoVersion, i.Platform)
}
