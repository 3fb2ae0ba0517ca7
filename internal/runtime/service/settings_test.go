package service

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestResourceFlags(t *testing.T) {
	const refused = "refused"
	for arguments, want := range map[string]string{
		"":                                     "",
		"--host-requests=memory=16Mi,cpu=0.01": "cpu=10m,memory=16Mi",
		"--host-requests=cpu=1 --host-requests=ephemeral-storage=1Gi": "cpu=1,ephemeral-storage=1Gi",
		"--host-limits=cpu=1":         "",
		"--host-requests=cpu":         refused,
		"--host-requests=cpu=-1":      refused,
		"--host-requests=cpu=1,":      refused,
		"--host-requests=memory=16MB": refused,
		"--host-requests=gpu=1":       refused,
	} {
		var settings Settings
		var flags pflag.FlagSet
		settings.AddFlags(&flags)
		got := refused
		if flags.Parse(strings.Fields(arguments)) == nil {
			requests := resourceFlag(settings.HostPod().Resources.Requests)
			got = requests.String()
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", arguments, got, want)
		}
	}
}
