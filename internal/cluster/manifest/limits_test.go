package manifest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/noderoll/noderoll/internal/testing/captest"
)

// withSteps is a manifest with one host step for each script.
func withSteps(scripts ...string) string {
	text, _, _ := strings.Cut(clean, "      - name: one")
	for i, script := range scripts {
		text += fmt.Sprintf("      - {name: s%d, host: {script: %q}}\n", i, script)
	}
	return text
}

func TestEachLimitAtAndPastItsBound(t *testing.T) {
	// A manifest may have a key that only holds an anchor.
	holder := func(value string) string { return clean + "x: &x " + value }
	full := strings.Repeat("x", 64<<10)
	sevenScripts := func(last int) string { return withSteps(full, full, full, full, full, full, full, full[:last]) }
	used := len(must(json.Marshal(must(Parse("f", []byte(sevenScripts(1)), nil)).Rollout.Spec.Procedure))) - 1
	for _, limit := range []struct {
		bound int
		build func(n int) string
		want  string
	}{
		{maxBytes, func(n int) string { return clean + strings.Repeat("#", n-len(clean)) }, "limit of 1 MiB"},
		{maxDepth, func(n int) string { return holder(strings.Repeat("[", n) + strings.Repeat("]", n)) }, "limit of 64 levels"},
		{maxPathBytes, func(n int) string { return holder("{? " + strings.Repeat("k", n-1) + " : 1}") }, "limit of 1024 bytes"},
		{32, func(n int) string { return withSteps(strings.Fields(strings.Repeat("true ", n))...) }, "at most 32"},
		{len(full), func(n int) string { return withSteps(strings.Repeat("x", n)) }, "65536"},
		{512 << 10, func(n int) string { return sevenScripts(n - used) }, "limit of 512 KiB"},
	} {
		if _, err := Parse("f", []byte(limit.build(limit.bound)), nil); err != nil {
			t.Errorf("at the bound (%s): %v", limit.want, err)
		}
		if _, err := Parse("f", []byte(limit.build(limit.bound+1)), nil); err == nil || !strings.Contains(err.Error(), limit.want) {
			t.Errorf("past the bound: got %v, want %q", err, limit.want)
		}
	}
}

func TestValuesAtAndPastTheirBound(t *testing.T) {
	for values, accepted := range map[int]bool{maxValues: true, maxValues + 1: false} {
		list := "[" + strings.Repeat("1,", values-2) + "1]"
		if _, _, err := Documents("-", strings.NewReader(list)); (err == nil) != accepted {
			t.Errorf("%d values: %v", values, err)
		}
	}
}

func TestRunawayFilesAreRefused(t *testing.T) {
	captest.Run(t, func() {
		for text, want := range map[string]string{
			aliasBomb():                   "past the limit",
			strings.Repeat("[", maxBytes): "depth",
			strings.Repeat(`{"a":`, 9000) + "1" + strings.Repeat("}", 9000):                          "limit of 64 levels",
			"a: &a " + strings.Repeat("x", 500_000) + "\nb: [" + strings.Repeat("*a,", 50_000) + "]": "2 MiB",
			"? " + strings.Repeat("k", 500_000) + "\n: [" + strings.Repeat("1,", 50_000) + "]":       "limit of 1024 bytes",
			clean + strings.Repeat("kind: NodeRollout\n", 20_000):                                    "is set twice",
		} {
			if _, err := Parse("f", []byte(text), nil); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.40q: got %.200v, want %q", text, err, want)
			}
		}
		if _, err := Load("/dev/zero", nil, nil); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
			t.Errorf("an endless file: %v", err)
		}
	})
}
