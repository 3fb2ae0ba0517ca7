// Package preset holds the host actions that noderoll brings itself: the rehearsal, and kubeadm's staging, switch and rollback.
package preset

import (
	"cmp"
	"embed"
	"maps"
	"slices"
	"strconv"
	"strings"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/action"
	"github.com/noderoll/noderoll/internal/model/kubeversion"
	"github.com/noderoll/noderoll/internal/model/procedure"
)

//go:embed scripts
var scripts embed.FS

// The files that make up each script. All but the last of each only define functions. tools/check-scripts has the same lists.
var (
	stageScript     = []string{"paths", "common", "findings", "kubelet", "kubeadm", "sources", "disk", "stage"}
	rehearsalScript = []string{
		"paths", "common", "findings", "kubelet", "kubeadm", "etcd", "disk", "check-restart", "check-kubelet", "check-kubeadm", "check-host", "rehearse",
	}
	switchScript   = []string{"paths", "common", "kubelet", "kubeadm", "etcd", "sources", "wayback", "switch"}
	rollbackScript = []string{"paths", "common", "kubelet", "sources", "wayback", "rollback"}
)

func join(names []string) string {
	var script strings.Builder
	for _, name := range names {
		text, err := scripts.ReadFile("scripts/" + name + ".sh")
		if err != nil {
			panic(err) // the files are part of the binary
		}
		script.Write(text)
	}
	return script.String()
}

// Stage returns the staging actions: the user's, then kubeadm's. For a check it stages in a folder of its own, which no rollout uses.
func Stage(upgrade *api.Upgrade, checkOnly bool) api.Actions {
	if upgrade.Kubeadm == nil {
		return upgrade.Stage
	}
	stage := kubeadmAction(upgrade, stageScript)
	stage.OnInterrupt, stage.Host.Env["NODEROLL_PRESET_CHECK_ONLY"] = api.OnInterruptRerun, strconv.FormatBool(checkOnly)
	return append(slices.Clone(upgrade.Stage), stage)
}

// Steps returns the steps: the user's, then kubeadm's. Nothing of the user's runs between
// new configuration and new binary, when a restart of the old kubelet could be its last.
func Steps(upgrade *api.Upgrade) api.Actions {
	if upgrade.Kubeadm == nil {
		return upgrade.Steps
	}
	step := kubeadmAction(upgrade, switchScript)
	step.Host.ResumeAtBoot = true
	return append(slices.Clone(upgrade.Steps), step)
}

// Rollback returns what undoes the steps, in the opposite order: kubeadm's action, then the user's.
func Rollback(upgrade *api.Upgrade) api.Actions {
	if upgrade.Kubeadm == nil {
		return upgrade.Rollback
	}
	back := kubeadmAction(upgrade, rollbackScript)
	back.Host.ResumeAtBoot = true
	return append(api.Actions{back}, upgrade.Rollback...)
}

func kubeadmAction(upgrade *api.Upgrade, script []string) api.Action {
	return api.Action{
		Name: procedure.KubeadmAction, Timeout: cmp.Or(upgrade.Kubeadm.Timeout, "30m"),
		Host: &api.HostAction{Script: join(script), Env: settings(upgrade)},
	}
}

// settings returns the user's variables, with those that tell the scripts about the spec.
func settings(upgrade *api.Upgrade) map[string]string {
	kubeadm := cmp.Or(upgrade.Kubeadm, &api.Kubeadm{})
	env := map[string]string{
		"NODEROLL_PRESET_SOURCE":          strings.ToLower(string(kubeadm.Source)),
		"NODEROLL_PRESET_MIRROR":          strings.TrimRight(kubeadm.Mirror, "/"),
		"NODEROLL_PRESET_APPLY_ARGS":      quoted(slices.Concat(kubeadm.Args, kubeadm.ApplyArgs)),
		"NODEROLL_PRESET_NODE_ARGS":       quoted(slices.Concat(kubeadm.Args, kubeadm.NodeArgs)),
		"NODEROLL_PRESET_SKIP_IMAGE_PULL": strconv.FormatBool(kubeadm.SkipImagePull),
		"NODEROLL_PRESET_IGNORED_CHECKS":  quoted(upgrade.IgnoreChecks),
		"NODEROLL_PRESET_CHECKSUMS":       checksums(kubeadm),
	}
	if kubeadm.Checksums != nil {
		env["NODEROLL_PRESET_SOURCE"] = "binaries"
	}
	maps.Copy(env, kubeadm.Env)
	return env
}

func quoted[Word ~string](words []Word) string {
	var each []string
	for _, word := range words {
		each = append(each, action.ShellQuote(string(word)))
	}
	return strings.Join(each, " ")
}

func checksums(kubeadm *api.Kubeadm) string {
	if kubeadm.Checksums == nil {
		return ""
	}
	table := "# version, architecture, binary, checksum\n"
	add := func(version string, all api.Checksums) {
		for i, sums := range []*api.BinaryChecksums{all.AMD64, all.ARM64} {
			if sums == nil {
				continue
			}
			for _, line := range []string{"kubeadm " + string(sums.Kubeadm), "kubelet " + string(sums.Kubelet), "kubectl " + string(sums.Kubectl)} {
				table += version + " " + []string{"amd64", "arm64"}[i] + " " + strings.ToLower(line) + "\n"
			}
		}
	}
	add("target", *kubeadm.Checksums)
	for _, key := range slices.Sorted(maps.Keys(kubeadm.ViaChecksums)) {
		if version, err := kubeversion.Parse(key); err == nil {
			add(version.String(), kubeadm.ViaChecksums[key])
		}
	}
	return table
}
