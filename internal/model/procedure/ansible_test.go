package procedure_test

import (
	"strings"
	"testing"

	"github.com/noderoll/noderoll/internal/cluster/manifest"
)

func TestAnsibleActionsAreValidated(t *testing.T) {
	for _, test := range []struct{ point, ansible, want string }{
		{"preDrain", "tasks: a, inventoryNames: {a: web_1.example.com, b: 'fd00::1'}", ""},
		{"preRollout", "playbook: a, args: [--limit=etcd]", ""},
		{"preDrain", "become: true", "set either playbook or tasks"},
		{"preDrain", "playbook: a, tasks: b", "set either playbook or tasks"},
		{"preDrain", "tasks: a, inventoryNames: {a: 'web*'}", "no pattern"},
		{"preDrain", "tasks: a, inventoryNames: {a: 'a:b'}", "no pattern"},
		{"preDrain", "tasks: a, args: [-l, all]", "limits the run to the node"},
		{"preDrain", "tasks: a, env: {NODEROLL_NODE: b}", "noderoll's own"},
		{"preDrain", "tasks: a, extraVars: a=b", "extraVars"},
		{"postRollout", "tasks: a, inventoryNames: {a: b}", "has no node"},
		{"preRollout", "playbook: a, excludeSkippedNodes: true, inventoryNames: {a: b}", ""},
		{"preRollout", "playbook: a, excludeSkippedNodes: true, args: [--limit=etcd]", "keep one of the two"},
		{"preDrain", "tasks: a, excludeSkippedNodes: true", "runs for one node"},
		{"preDrain", "playbook: a, roles: [b]", "they go with tasks"},
	} {
		text := "apiVersion: noderoll.io/v1alpha1\nkind: NodeRollout\nmetadata: {name: a}\n" +
			"spec: {nodeSelector: {}, hooks: {" + test.point + ": [{name: a, ansible: {" + test.ansible + "}}]}}"
		if _, err := manifest.Parse("f", []byte(text), nil); (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.ansible, err, test.want)
		}
	}
}
