// Package kubeadm turns upgrade.kubeadm into two host actions: one that stages and one that switches.
package kubeadm

import (
	"cmp"
	_ "embed"
	"slices"
	"strconv"
	"strings"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/action"
	"github.com/noderoll/noderoll/internal/model/procedure"
)

var (
	//go:embed prelude.sh
	prelude string
	//go:embed sources.sh
	sources string
	//go:embed stage.sh
	stage string
	//go:embed switch.sh
	switchOver string
)

// Stage returns the staging actions: the user's, then the preset's.
func Stage(upgrade *api.Upgrade) api.Actions {
	return withPreset(upgrade.Stage, upgrade.Kubeadm, stage, false)
}

// Steps returns the steps: the user's, then the preset's. Nothing of the user's runs between
// new configuration and new binary, when a restart of the old kubelet could be its last.
func Steps(upgrade *api.Upgrade) api.Actions {
	return withPreset(upgrade.Steps, upgrade.Kubeadm, switchOver, true)
}

func withPreset(own api.Actions, preset *api.Kubeadm, script string, changesHost bool) api.Actions {
	if preset == nil {
		return own
	}
	added := api.Action{
		Name: procedure.KubeadmAction, Timeout: cmp.Or(preset.Timeout, "30m"),
		Host: &api.HostAction{Script: prelude + sources + script, Env: settings(preset), ResumeAtBoot: changesHost},
	}
	if !changesHost {
		added.OnInterrupt = api.OnInterruptRerun
	}
	return append(slices.Clone(own), added)
}

func settings(preset *api.Kubeadm) map[string]string {
	var arguments []string
	for _, argument := range preset.Args {
		arguments = append(arguments, action.ShellQuote(argument))
	}
	env := map[string]string{
		"SOURCE":          strings.ToLower(string(preset.Source)),
		"MIRROR":          strings.TrimRight(preset.Mirror, "/"),
		"QUOTED_ARGS":     strings.Join(arguments, " "),
		"SKIP_IMAGE_PULL": strconv.FormatBool(preset.SkipImagePull),
		"CHECKSUMS":       "",
	}
	if preset.Checksums == nil {
		return env
	}
	env["SOURCE"], env["CHECKSUMS"] = "binaries", "# architecture, binary, checksum\n"
	add := func(architecture string, sums *api.BinaryChecksums) {
		if sums == nil {
			return
		}
		for _, line := range []string{"kubeadm " + string(sums.Kubeadm), "kubelet " + string(sums.Kubelet), "kubectl " + string(sums.Kubectl)} {
			env["CHECKSUMS"] += architecture + " " + strings.ToLower(line) + "\n"
		}
	}
	add("amd64", preset.Checksums.AMD64)
	add("arm64", preset.Checksums.ARM64)
	return env
}
