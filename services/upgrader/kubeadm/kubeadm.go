// Package kubeadm turns upgrade.kubeadm into two host actions: one that stages and one that switches.
package kubeadm

import (
	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/action/preset"
)

// Stage returns the staging actions: the user's, then the preset's.
func Stage(upgrade *api.Upgrade) api.Actions { return preset.Stage(upgrade, false) }

// Steps returns the steps: the user's, then the preset's.
func Steps(upgrade *api.Upgrade) api.Actions { return preset.Steps(upgrade) }
