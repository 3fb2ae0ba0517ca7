package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// HostAction runs a script as root on the node, as a systemd unit. It outlives a
// restart of the kubelet, of the container runtime and of its own pod.
type HostAction struct {
	// The script. Without a #! line it runs under `sh -e`.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=65536
	Script string `json:"script"`
	// More environment variables.
	// +optional
	Env map[string]string `json:"env,omitempty"`
	// Environment variables whose values come from Secrets in the jobs namespace. They are masked in the output.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	Secrets map[string]SecretKey `json:"secrets,omitempty"`
	// Secrets and ConfigMaps of the jobs namespace. Each key is the file $NODEROLL_FILES/NAME/KEY while the script runs.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Files []HostFiles `json:"files,omitempty"`
	// If the machine goes down before the script has ended, run it again at boot, up to five
	// times, with no help from the kubelet. The script must be safe to run twice.
	// +optional
	ResumeAtBoot bool `json:"resumeAtBoot,omitempty"`
}

// HostFiles names one Secret or one ConfigMap.
type HostFiles struct {
	// A Secret's name. Its lines are masked in the output.
	// +optional
	Secret string `json:"secret,omitempty"`
	// A ConfigMap's name.
	// +optional
	ConfigMap string `json:"configMap,omitempty"`
}

// RebootAction reboots the node once, and waits until it is Ready with a new boot ID.
type RebootAction struct{}

// When limits something to some nodes. Every condition that is set must hold.
type When struct {
	// The kubelet's version before the upgrade is in this range, such as "1.33" or ">=1.32.4 <1.34".
	// +optional
	// +kubebuilder:validation:MaxLength=256
	From string `json:"from,omitempty"`
	// The target is in this range. With target.via, from and to may also match any one hop that the drain spans.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	To string `json:"to,omitempty"`
	// The Node has these labels.
	// +optional
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`
	// The host has a file or a folder at this path.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.startsWith('/')",message="must be an absolute path, such as /var/run/reboot-required"
	HostPathExists string `json:"hostPathExists,omitempty"`
}

// Kubeadm upgrades a kubeadm cluster to the target: the first control plane, the others, then the workers.
type Kubeadm struct {
	// Where the new version comes from: Apt, Dnf or Binaries. By default, wherever each node's kubelet came from.
	// +optional
	Source PackageSource `json:"source,omitempty"`
	// Stands in for https://dl.k8s.io/release with Binaries. With Apt and Dnf it replaces
	// what comes before /core:/stable: in the node's repository, which is otherwise kept.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Mirror string `json:"mirror,omitempty"`
	// The SHA-256 of each binary. Without them, the .sha256 file beside each download is trusted.
	// +optional
	Checksums *Checksums `json:"checksums,omitempty"`
	// The same for each version in target.via, by version. With checksums, every one of them needs its entry.
	// +optional
	// +kubebuilder:validation:MaxProperties=16
	ViaChecksums map[string]Checksums `json:"viaChecksums,omitempty"`
	// More arguments for both `kubeadm upgrade apply` and `kubeadm upgrade node`, such as --patches=/etc/patches.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Args []string `json:"args,omitempty"`
	// More arguments for `kubeadm upgrade apply` alone, such as --allow-release-candidate-upgrades.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	ApplyArgs []string `json:"applyArgs,omitempty"`
	// More arguments for `kubeadm upgrade node` alone.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	NodeArgs []string `json:"nodeArgs,omitempty"`
	// Environment variables for the downloads and for kubeadm, such as https_proxy and no_proxy.
	// +optional
	Env map[string]string `json:"env,omitempty"`
	// Do not pull the control plane's images during staging, because the nodes already have them.
	// +optional
	SkipImagePull bool `json:"skipImagePull,omitempty"`
	// How long staging may take, and then the upgrade, on one node. Default 30m; 0 is no limit.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
}

// PackageSource is where Kubernetes comes from.
//
// +kubebuilder:validation:Enum=Apt;Dnf;Binaries
type PackageSource string

// The values of PackageSource.
const (
	SourceApt      PackageSource = "Apt"
	SourceDnf      PackageSource = "Dnf"
	SourceBinaries PackageSource = "Binaries"
)

// Checksums holds the binaries' checksums by architecture. A node of an architecture that is left out fails in staging.
type Checksums struct {
	// For x86-64 nodes.
	// +optional
	AMD64 *BinaryChecksums `json:"amd64,omitempty"`
	// For 64-bit Arm nodes.
	// +optional
	ARM64 *BinaryChecksums `json:"arm64,omitempty"`
}

// BinaryChecksums holds the checksums of one architecture.
type BinaryChecksums struct {
	Kubeadm SHA256 `json:"kubeadm"`
	Kubelet SHA256 `json:"kubelet"`
	Kubectl SHA256 `json:"kubectl"`
}

// SHA256 is a checksum in hexadecimal.
//
// +kubebuilder:validation:MaxLength=64
// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9a-fA-F]{64}$')",message="must be the 64 hexadecimal digits of a SHA-256"
type SHA256 string
