package service

import (
	"fmt"
	"slices"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
)

// DefaultNamespace holds the Leases and the ledger unless a flag says otherwise.
const DefaultNamespace = "noderoll-system"

// DefaultJobsNamespace is where actions run unless a flag says otherwise.
const DefaultJobsNamespace = "noderoll-jobs"

// Settings is what all services of one installation must agree on.
type Settings struct {
	// Namespace holds the Leases and the ledger.
	Namespace string
	// JobsNamespace is where actions run.
	JobsNamespace string
	// AllowedJobNamespaces are the others that a job action may name.
	AllowedJobNamespaces []string
	// HostImage is the image of the pods that reach into a host.
	HostImage string
}

// AddFlags binds the settings to flags.
func (s *Settings) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.Namespace, "namespace", DefaultNamespace, "namespace of noderoll's Leases and ledger")
	flags.StringVar(&s.JobsNamespace, "jobs-namespace", DefaultJobsNamespace, "namespace in which actions run")
	flags.StringSliceVar(&s.AllowedJobNamespaces, "allow-job-namespace", nil, "other namespaces that a job action may name")
	flags.StringVar(&s.HostImage, "host-image", "busybox:1.37", "image for host and reboot actions; any with sh and chroot will do")
}

// JobNamespaces returns every namespace in which an action may run.
func (s Settings) JobNamespaces() []string {
	return slices.Concat([]string{s.JobsNamespace}, s.AllowedJobNamespaces)
}

// Validate refuses a name that no namespace can have.
func (s Settings) Validate() error {
	for _, namespace := range append(s.JobNamespaces(), s.Namespace) {
		if problems := validation.IsDNS1123Label(namespace); len(problems) > 0 {
			return fmt.Errorf("%q is no namespace name: %s", namespace, problems[0])
		}
	}
	return nil
}
