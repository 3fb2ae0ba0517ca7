package kubeversion_test

import (
	"fmt"
	"testing"

	"github.com/noderoll/noderoll/internal/model/kubeversion"
)

// FuzzParse requires that a version reads back as itself, meets itself, and lies in its own range but not above it.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"v1.34.3", "1.33.0+k3s1", "01.2.9999-eks-4f2a", "1.34", "v1.2.3\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		version, err := kubeversion.Parse(text)
		if kubeversion.Meets(text, kubeversion.Canonical(text)) != (err == nil) {
			t.Fatalf("Meets disagrees with Parse on %q: %v", text, err)
		}
		if err != nil {
			return
		}
		if again, err := kubeversion.Parse(version.String()); err != nil || again != version {
			t.Errorf("%v reads back as %v: %v", version, again, err)
		}
		for operator, want := range map[string]bool{"": true, "<=": true, ">": false, "!=": false} {
			bound := fmt.Sprintf("%s%d.%d", operator, version.Major, version.Minor)
			if versions, err := kubeversion.ParseRange(bound); err != nil || versions.Contains(version) != want {
				t.Errorf("%v in %s: want %t, error %v", version, bound, want, err)
			}
		}
	})
}
