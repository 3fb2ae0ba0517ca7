package procedure

import (
	"net/netip"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// plainHost is a name that --limit cannot take for a pattern. Every Node's name is one.
var plainHost = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*$`)

func validateAnsible(action Placed) field.ErrorList {
	ansible, path := action.Ansible, action.Path.Child("ansible")
	problems := validateEnv(ansible.Env, path.Child("env"))
	if !ForNode(action.Point) {
		if len(ansible.InventoryNames) > 0 {
			problems = append(problems, field.Forbidden(path.Child("inventoryNames"), "a "+string(action.Point)+" hook has no node"))
		}
		return problems
	}
	for node, host := range ansible.InventoryNames {
		if _, err := netip.ParseAddr(host); err != nil && !plainHost.MatchString(host) {
			problems = append(problems, field.Invalid(path.Child("inventoryNames").Key(node), host,
				"must be one host and no pattern: letters, digits, dots, dashes and _, or an IP address"))
		}
	}
	for i, arg := range ansible.Args {
		if strings.HasPrefix(arg, "-l") || strings.HasPrefix(arg, "--lim") {
			problems = append(problems, field.Forbidden(path.Child("args").Index(i), "noderoll limits the run to the node; choose nodes with when.nodeSelector"))
		}
	}
	return problems
}
