package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// AnsibleAction runs ansible-playbook, limited to the node. In preRollout and postRollout it has no limit.
//
// +kubebuilder:validation:XValidation:rule="has(self.playbook) != has(self.tasks)",message="set either playbook or tasks"
type AnsibleAction struct {
	// The path of a playbook.
	// +optional
	// +kubebuilder:validation:MinLength=1
	Playbook string `json:"playbook,omitempty"`
	// The path of a task file, in place of a playbook.
	// +optional
	// +kubebuilder:validation:MinLength=1
	Tasks string `json:"tasks,omitempty"`
	// Roles that run before the task file, in its play, so that it sees their defaults.
	// +optional
	// +listType=atomic
	Roles []string `json:"roles,omitempty"`
	// The text of a playbook that runs first, in the same process. The groups and facts that it makes still hold afterwards.
	// +optional
	// +kubebuilder:validation:MaxLength=65536
	Prelude string `json:"prelude,omitempty"`
	// Where Ansible runs and finds its ansible.cfg, and where the other paths start. Default the manifest's folder.
	// +optional
	WorkingDir string `json:"workingDir,omitempty"`
	// Inventory files or folders. Default that of ansible.cfg.
	// +optional
	// +listType=atomic
	Inventory []string `json:"inventory,omitempty"`
	// The inventory's name for each Node that has another name there.
	// +optional
	InventoryNames map[string]string `json:"inventoryNames,omitempty"`
	// In preRollout and postRollout, leaves out the hosts of Nodes that are annotated noderoll.io/skip, except a control plane that is Ready.
	// +optional
	ExcludeSkippedNodes bool `json:"excludeSkippedNodes,omitempty"`
	// Extra variables. Their text is never expanded as Jinja. They win over extraVarsFiles.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	ExtraVars *runtime.RawExtension `json:"extraVars,omitempty"`
	// Files of extra variables, which may hold Jinja and vault values.
	// +optional
	// +listType=atomic
	ExtraVarsFiles []string `json:"extraVarsFiles,omitempty"`
	// Runs the tasks as root.
	// +optional
	Become bool `json:"become,omitempty"`
	// A file that holds the vault's password, or a program that prints it.
	// +optional
	VaultPasswordFile string `json:"vaultPasswordFile,omitempty"`
	// More arguments to ansible-playbook, such as --user=admin or --tags=node.
	// +optional
	// +listType=atomic
	Args []string `json:"args,omitempty"`
	// More environment variables.
	// +optional
	Env map[string]string `json:"env,omitempty"`
}
