package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// jsonTree turns valid JSON into the tree that YAML gives. The YAML parser
// itself refuses some JSON: leading tabs, \/ and surrogate pairs.
func jsonTree(text []byte) (*yaml.Node, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	document := &yaml.Node{}
	open := []*yaml.Node{document}
	line, counted := 1, int64(0)
	for len(document.Content) == 0 || len(open) > 1 {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		line += bytes.Count(text[counted:decoder.InputOffset()], []byte("\n"))
		counted = decoder.InputOffset()

		node := &yaml.Node{Kind: yaml.ScalarNode, Line: line, Value: fmt.Sprint(token)}
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			node.Kind = yaml.MappingNode
		case json.Delim('['):
			node.Kind = yaml.SequenceNode
		case nil:
			node.Value = "null"
		}
		if _, isText := token.(string); isText {
			node.Tag, node.Style = "!!str", yaml.DoubleQuotedStyle
		}
		inner := open[len(open)-1]
		inner.Content = append(inner.Content, node)
		if node.Kind != yaml.ScalarNode {
			open = append(open, node)
		}
	}
	return document.Content[0], nil
}
