package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Drain says how a node is emptied.
type Drain struct {
	// How long a drain may take before the node is handed back. Default 10m; 0 is no limit.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
}

// DrainStatus is the state of the current attempt's drain.
type DrainStatus struct {
	// When the drain's timeout began to run.
	StartedAt metav1.MicroTime `json:"startedAt"`
	// Pods that stay on the node during the upgrade.
	// +optional
	// +listType=atomic
	Stays []StayingPod `json:"stays,omitempty"`
	// DaemonSets, as namespace/name, whose pod was ready before the drain. Restoring waits for them.
	// +optional
	// +listType=atomic
	ReadyDaemonSets []string `json:"readyDaemonSets,omitempty"`
}

// StayingPod is a pod that the drain leaves, with the reason.
type StayingPod struct {
	// The pod, as namespace/name.
	Pod string    `json:"pod"`
	UID types.UID `json:"uid"`
	// The UID of the pod's controller, whose replacement for it may stay too.
	// +optional
	ControllerUID types.UID `json:"controllerUID,omitempty"`
	Reason        string    `json:"reason"`
}
