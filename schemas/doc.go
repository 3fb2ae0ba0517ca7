// Package schemas holds noderoll's events as Go types, and the JSON Schemas of
// its events and policy inputs.
package schemas

import "embed"

//go:generate go run ../internal/generate ..

// Files holds the JSON Schemas: events/NAME.json for each event, and policy/PACKAGE.json for each Rego input.
//
//go:embed events policy
var Files embed.FS
