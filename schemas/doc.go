// Package schemas holds noderoll's events and commands as Go types, and the JSON Schemas
// of those and of its policy inputs.
package schemas

import "embed"

//go:generate go run ../tools/generate ..

// Files holds asyncapi.yaml and the JSON Schemas: events/NAME.json, commands/NAME.json, and policy/PACKAGE.json for each Rego input.
//
//go:embed asyncapi.yaml commands events policy
var Files embed.FS
