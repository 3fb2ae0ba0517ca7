package v1alpha1

// Check names one check of the rehearsal.
//
// +kubebuilder:validation:Enum=restart;boot;kubelet;control-plane;install;kubeadm;drift;etcd;removed-apis
type Check string

// Finding is something that would go wrong on a node, found before its cordon.
type Finding struct {
	// The check that found it.
	Check string `json:"check"`
	// Set if it does not fail the node.
	// +optional
	Warning bool `json:"warning,omitempty"`
	// The file on the host that holds the cause.
	// +optional
	File string `json:"file,omitempty"`
	// What would go wrong.
	Message string `json:"message"`
	// What to do about it.
	// +optional
	Fix string `json:"fix,omitempty"`
}
