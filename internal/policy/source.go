package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Source is one Rego file. Its Name appears in errors.
type Source struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// ReadDir reads the Rego in and below a folder, without tests. It follows links and
// skips names that start with a dot, so that a mounted ConfigMap is read exactly once.
func ReadDir(dir string) ([]Source, error) {
	sources, err := ReadTree(dir, func(name string) bool { return strings.HasSuffix(name, ".rego") && !IsTest(name) })
	if err != nil {
		return nil, fmt.Errorf("read policy: %w", err)
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("read policy: %s holds no .rego file, tests aside", dir)
	}
	return sources, nil
}

// IsTest reports whether a file's name marks it as tests, which are never part of a policy.
func IsTest(name string) bool { return strings.HasSuffix(name, "_test.rego") }

// ReadTree reads the files with a wanted name, wherever ReadDir would look.
func ReadTree(dir string, wanted func(name string) bool) ([]Source, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var sources []Source
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		switch {
		case strings.HasPrefix(name, "."):
		case isDir(path):
			below, err := ReadTree(path, wanted)
			if err != nil {
				return nil, err
			}
			sources = append(sources, below...)
		case wanted(name):
			text, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			sources = append(sources, Source{Name: path, Text: string(text)})
		}
	}
	return sources, nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
