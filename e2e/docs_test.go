package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func pages(t *testing.T) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, pattern := range []string{"../*.md", "../docs/*.md", "../docs/*/*.md"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			texts[path] = string(content)
		}
	}
	if len(texts) < 10 {
		t.Fatalf("found only %d pages", len(texts))
	}
	return texts
}

func TestDocsLinkOnlyToWhatExists(t *testing.T) {
	link, notInAnchor := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`), regexp.MustCompile(`[^a-z0-9 \n#-]`)
	all := pages(t)
	for path, text := range all {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			headings := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(all[target]), ""), " ", "-")
			if _, err := os.Stat(target); err != nil || match[2] != "" && !strings.Contains(headings, "#-"+match[2]+"\n") {
				t.Errorf("%s links to %s", path, match[0][1:])
			}
		}
	}
}

// Rollouts are checked in internal/cluster/manifest, and templates in templates_test.go. This takes every other YAML block.
func TestDocsShowOnlyValidValuesAndObjects(t *testing.T) {
	h := NewHarness(t)
	h.Install()
	var values, objects int
	for path, text := range pages(t) {
		for _, block := range fencedYAML.FindAllStringSubmatch(text, -1) {
			file := h.WriteFile("shown.yaml", block[1])
			var err error
			switch text := block[1]; {
			case strings.HasPrefix(text, "spec:") || strings.Contains(text, "\nkind: NodeRollout") || strings.Contains(filepath.Base(path), "migrating"):
			case strings.HasPrefix(text, "apiVersion:"):
				objects++
				err = exec.CommandContext(h.Context(), h.Kubectl, "--kubeconfig", h.Kubeconfig, "--cache-dir", h.Dir, "create", "--dry-run=server", "-f", file).Run()
			default:
				values++
				_, err = helm(t, "template", chartDir, someImage, "--values", file)
			}
			if err != nil {
				t.Errorf("%s: %v\n%s", path, err, block[1])
			}
		}
	}
	if values == 0 || objects == 0 {
		t.Errorf("found %d sets of values and %d objects", values, objects)
	}
}
