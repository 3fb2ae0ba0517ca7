package procedure

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	api "github.com/noderoll/noderoll/api/v1alpha1"
)

// ValidateBlanks refuses each field that is there to limit a rollout, but limits nothing because a key has no value,
// as when the lines below it are commented out. blank holds the paths of all such keys, like spec.drain.rules.0.podSelector.
func ValidateBlanks(spec *api.NodeRolloutSpec, blank []string) field.ErrorList {
	if len(blank) == 0 {
		return nil
	}
	c, path := &blankCheck{blank: slices.Sorted(slices.Values(blank))}, field.NewPath("spec")
	c.selector(path.Child("nodeSelector"), &spec.NodeSelector, "node")
	c.limit(path.Child("nodeNames"), len(spec.NodeNames) == 0, "every node that nodeSelector matches would be included")
	c.limit(path.Child("target"), spec.Target == nil, "nodes that are up to date would be included")
	c.when(path.Child("when"), spec.When)
	for action := range All(&spec.Procedure) {
		c.when(action.Path.Child("when"), action.When)
	}
	for i, rule := range spec.Drain.Rules {
		path := path.Child("drain", "rules").Index(i)
		c.selector(path.Child("namespaceSelector"), rule.NamespaceSelector, "namespace")
		c.selector(path.Child("podSelector"), rule.PodSelector, "pod")
	}
	windows := path.Child("strategy", "maintenanceWindows")
	c.limit(windows, len(spec.Strategy.MaintenanceWindows) == 0, "nodes would start at any time")
	for i, window := range spec.Strategy.MaintenanceWindows {
		c.limit(windows.Index(i).Child("days"), len(window.Days) == 0, "the window would open every day")
	}
	return c.problems
}

// ValidateApplied is ValidateBlanks for a stored object. The API server drops a key that has no value,
// but `kubectl apply` keeps the file in an annotation. Without that annotation nothing can be told.
func ValidateApplied(object metav1.Object, spec *api.NodeRolloutSpec) field.ErrorList {
	var applied struct {
		Spec any `json:"spec"`
	}
	if json.Unmarshal([]byte(object.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &applied) != nil {
		return nil
	}
	return ValidateBlanks(spec, nullPaths(applied.Spec, "spec"))
}

func nullPaths(value any, path string) (paths []string) {
	switch value := value.(type) {
	case nil:
		return []string{path}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			paths = append(paths, nullPaths(value[key], path+"."+key)...)
		}
	case []any:
		for i, item := range value {
			paths = append(paths, nullPaths(item, fmt.Sprintf("%s.%d", path, i))...)
		}
	}
	return paths
}

type blankCheck struct {
	// blank is sorted.
	blank    []string
	problems field.ErrorList
}

var dotted = strings.NewReplacer("[", ".", "]", "").Replace

// keysBelow returns the blank keys inside a field, relative to it.
func (c *blankCheck) keysBelow(path *field.Path) (keys []string) {
	prefix := dotted(path.String()) + "."
	first, _ := slices.BinarySearch(c.blank, prefix)
	for _, blank := range c.blank[first:] {
		key, inside := strings.CutPrefix(blank, prefix)
		if !inside {
			break
		}
		keys = append(keys, key)
	}
	return keys
}

// hasBlank reports whether the field itself, or anything inside it, was left blank.
func (c *blankCheck) hasBlank(path *field.Path) bool {
	_, found := slices.BinarySearch(c.blank, dotted(path.String()))
	return found || len(c.keysBelow(path)) > 0
}

func (c *blankCheck) limit(path *field.Path, unset bool, consequence string) {
	if unset && c.hasBlank(path) {
		c.problems = append(c.problems, field.Forbidden(path, "has no value, so "+consequence+"; give it one, or remove the key"))
	}
}

func (c *blankCheck) selector(path *field.Path, selector *metav1.LabelSelector, noun string) {
	if selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		if c.hasBlank(path) {
			name := path.String()[strings.LastIndexByte(path.String(), '.')+1:]
			c.problems = append(c.problems, field.Forbidden(path, fmt.Sprintf("names no label; add one, or write `%s: {}` for every %s", name, noun)))
		}
		return
	}
	c.limit(path.Child("matchLabels"), len(selector.MatchLabels) == 0, "only matchExpressions would count")
	c.limit(path.Child("matchExpressions"), len(selector.MatchExpressions) == 0, "only matchLabels would count")
	if len(selector.MatchLabels) == 0 {
		return
	}
	// In a file a label with no value is the empty label. The API server drops it instead.
	for _, label := range c.keysBelow(path.Child("matchLabels")) {
		if _, kept := selector.MatchLabels[label]; !kept {
			c.problems = append(c.problems, field.Forbidden(path.Child("matchLabels").Key(label), `has no value, so the API server has dropped it; write "" for an empty label`))
		}
	}
}

func (c *blankCheck) when(path *field.Path, when *api.When) {
	if when == nil {
		c.limit(path, true, "it would hold for every node")
		return
	}
	c.limit(path.Child("from"), when.From == "", "it would hold for every version")
	c.limit(path.Child("to"), when.To == "", "it would hold for every version")
	c.limit(path.Child("hostPathExists"), when.HostPathExists == "", "it would hold for every host")
	c.selector(path.Child("nodeSelector"), when.NodeSelector, "node")
}
