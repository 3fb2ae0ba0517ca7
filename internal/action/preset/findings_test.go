package preset

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	api "github.com/noderoll/noderoll/api/v1alpha1"
)

// reported has the script report what the commands find, and reads as much of that as a host pod passes on.
func reported(t *testing.T, spec api.Procedure, commands string) []api.Finding {
	t.Helper()
	h := newHost(t, nil)
	h.env["NODEROLL_PRESET_IGNORED_CHECKS"] = settings(&spec.Upgrade)["NODEROLL_PRESET_IGNORED_CHECKS"]
	got := h.call(rehearsalScript, "found=$(\n"+commands+"\n)\nreport \"$found\"", "")
	if got.code != 0 {
		t.Fatal(got.output)
	}
	return readFindings(got.output[max(0, len(got.output)-3200):], spec.Upgrade.IgnoreChecks, nil)
}

func isFailure(finding api.Finding) bool { return !finding.Warning }

func TestFindingsReachGo(t *testing.T) {
	t.Parallel()
	if got := reported(t, api.Procedure{}, ":"); len(got) != 0 {
		t.Errorf("a healthy host has the findings %v", got)
	}
	got := reported(t, api.Procedure{}, `check=etcd; (cannot "no curl")
		check=kubelet; fail /etc/default/kubelet old-flag "$(printf 'One\ttwo\nat https://user:password@mirror/a')" 'Remove it'`)
	want := []api.Finding{
		{Check: "kubelet", File: "/etc/default/kubelet", Message: "One two at https://***@mirror/a.", Fix: "Remove it."},
		{Check: "etcd", Warning: true, Message: "It could not be made: no curl."},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestMoreFailuresThanFit(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 370)
	many := "check=drift; for _ in 1 2 3 4 5 6; do fail /a '' " + long + " " + long + "; done"
	ignoreDrift := api.Procedure{Upgrade: api.Upgrade{IgnoreChecks: []api.Check{"drift"}}}

	t.Run("are counted", func(t *testing.T) {
		got := reported(t, api.Procedure{}, many)
		if len(got) != 5 || !isFailure(got[4]) || !strings.Contains(got[4].Message, "2 more") {
			t.Errorf("want four failures, and one that counts two more, got %v", got)
		}
	})
	t.Run("can be ignored", func(t *testing.T) {
		if got := reported(t, ignoreDrift, many); len(got) == 0 || slices.ContainsFunc(got, isFailure) {
			t.Errorf("want only warnings, got %s", Describe(got, false))
		}
	})
	t.Run("hide no other when they are ignored", func(t *testing.T) {
		if got := reported(t, ignoreDrift, "check=etcd; fail '' '' Alarm ''; "+many); !slices.ContainsFunc(got, isFailure) {
			t.Error("the failure of etcd was lost")
		}
	})
}

func TestExcuse(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, setting, script string
		ignored               api.Check
		excused               bool
	}{
		{"check is ignored", "", "true", "kubelet", true},
		{"another check is ignored", "", "true", "drift", false},
		{"step names the setting", "register-schedulable", "sed -i 's/--register-schedulable=true//' $FILE", "", true},
		{"step names only the file", "register-schedulable", "sed -i 's/--another-flag//' /etc/default/kubelet", "", false},
		{"step names a longer setting", "Swap", "sed -i /failSwapOn/d config.yaml", "", false},
		{"finding names no setting", "", "cp /etc/default/kubelet /root", "", false},
	} {
		output := strings.Join([]string{"FAIL", "kubelet", "/etc/default/kubelet", test.setting, "Broken", "Mend it"}, "\t") + "\nFAILURES\t1\n"
		got := readFindings(output, []api.Check{test.ignored}, api.Actions{{Name: "mend", Host: &api.HostAction{Script: test.script}}})
		if len(got) != 1 || got[0].Warning != test.excused {
			t.Errorf("%s: got %+v, want one finding with Warning %t", test.name, got, test.excused)
		}
	}
}
