package kubeversion_test

import (
	"testing"

	"github.com/noderoll/noderoll/internal/model/kubeversion"
)

func TestRangeContains(t *testing.T) {
	for _, c := range []struct {
		versions, version string
		want              bool
	}{
		{"1.33", "v1.33.9", true},
		{"1.3", "v1.30.0", false},
		{"v1.33.x", "v1.34.0", false},
		{"1.33.4", "v1.33.4+k3s1", true},
		{">=1.34.0", "v1.34.0-eks-4f2a", true},
		{"<1.34", "v1.34.0-gke.100", false},
		{"<=1.33", "v1.33.12", true},
		{">1.33", "v1.33.12", false},
		{">= 1.32.4, < 1.34", "v1.32.3", false},
		{">=1.32.4 <1.34 || 1.35.*", "v1.35.1", true},
		{"!=1.33", "v1.33.0", false},
	} {
		versions, err := kubeversion.ParseRange(c.versions)
		if err != nil {
			t.Fatal(err)
		}
		version, err := kubeversion.Parse(c.version)
		if err != nil {
			t.Fatal(err)
		}
		if got := versions.Contains(version); got != c.want {
			t.Errorf("%q contains %s: %t, want %t", c.versions, c.version, got, c.want)
		}
	}
}

func FuzzParseRange(f *testing.F) {
	for _, seed := range []string{"1.33", ">=1.32.4 <1.34 || 1.35.x", "", "||", "1", "~1.33", "1.33 - 1.34", "1.33.4+k3s1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		versions, err := kubeversion.ParseRange(text)
		for _, bounds := range versions {
			if len(bounds) == 0 {
				t.Errorf("%q has an alternative that holds for every version", text)
			}
		}
		if (err == nil) == (len(versions) == 0) {
			t.Errorf("%q gave %v and %v", text, versions, err)
		}
	})
}
