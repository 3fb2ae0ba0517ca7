// Package policies holds the built-in Rego.
package policies

import "embed"

// Files holds the rules, without their tests.
//
//go:embed noderoll/builtin/*/rules.rego
var Files embed.FS
