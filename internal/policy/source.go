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
	sources, err := readTree(dir)
	if err != nil {
		return nil, fmt.Errorf("read policy: %w", err)
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("read policy: %s holds no .rego file, tests aside", dir)
	}
	return sources, nil
}

func readTree(dir string) ([]Source, error) {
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
			below, err := readTree(path)
			if err != nil {
				return nil, err
			}
			sources = append(sources, below...)
		case strings.HasSuffix(name, ".rego") && !strings.HasSuffix(name, "_test.rego"):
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
