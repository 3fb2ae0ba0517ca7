package kubespray

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/noderoll/noderoll/internal/cluster/manifest"
)

const extraVarsFlag = "--extra-vars"

// splitExtraVars sorts --extra-vars into files and single variables. As in Ansible, the first character tells the form.
func splitExtraVars(arguments []string) (paths []string, given vars, err error) {
	given = vars{}
	refuse := func(message string) error { return manifest.Problems{{File: extraVarsFlag, Message: message}} }
	for _, text := range arguments {
		switch {
		case strings.HasPrefix(text, "@"):
			paths = append(paths, text[1:])
		case strings.HasPrefix(text, "/") || strings.HasPrefix(text, "."):
			return nil, nil, refuse("takes a file as @FILE; put @ before " + text)
		case strings.HasPrefix(text, "{") || strings.HasPrefix(text, "["):
			_, documents, err := mappings("-", []byte(text))
			if err != nil {
				return nil, nil, refuse(`begins with { or [, so it must be a map in JSON or YAML, such as '{"serial": 2}'`)
			}
			for name, set := range varsOf(extraVarsFlag, documents...) {
				set.line = 0
				given[name] = set
			}
		default:
			for _, word := range iniWord.FindAllString(text, -1) {
				if err := given.assign(word, extraVarsFlag, 0); err != nil {
					return nil, nil, refuse(err.Error())
				}
			}
		}
	}
	return paths, given, nil
}

// givenVars returns the variables from the command line. An action's extraVars are plain text, so those
// that Ansible has to work out come back as arguments.
func (im *importer) givenVars() (plain map[string]any, args []string) {
	plain = map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(im.given)) {
		set := im.given[name]
		var err error
		if needsAnsible(set.Node) {
			var text []byte
			text, err = yaml.Marshal(&yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: name}, set.Node}})
			args = append(args, extraVarsFlag+"="+strings.TrimSpace(string(text)))
		} else {
			var content any
			err = set.Decode(&content)
			plain[name] = content
		}
		if err != nil {
			im.reportUnreadable(set, name, err, "")
		}
	}
	return plain, args
}

// needsAnsible reports whether a value has Jinja or a tag such as !vault, or is a word that Ansible's older YAML takes for a boolean.
func needsAnsible(node *yaml.Node) bool {
	ownTag := strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!")
	// NAME=VALUE is always text, and has no place in a file.
	bareWord := node.Line > 0 && node.Style == 0 && slices.Contains([]string{"yes", "no", "on", "off"}, strings.ToLower(node.Value))
	return ownTag || bareWord || jinja.MatchString(node.Value) || slices.ContainsFunc(node.Content, needsAnsible)
}

// noteOverriddenFiles tells of the one difference from Ansible, where the last -e wins whatever its form.
func (im *importer) noteOverriddenFiles() {
	last := im.options.ExtraVars[max(len(im.options.ExtraVars)-1, 0):]
	if len(last) == 0 || !strings.HasPrefix(last[0], "@") {
		return
	}
	for name := range im.given {
		if set, isSet := im.extra.get(name); isSet && set.file == last[0][1:] {
			addOnce(&im.notes, set.problem(name, "is also given with -e. Unlike in Ansible, that wins over a file that comes after it"))
		}
	}
}
