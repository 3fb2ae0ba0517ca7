package live

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/policy"
)

func TestUTF16InAConfigMapBecomesTextThatCanBeStored(t *testing.T) {
	wide := []byte("\xff\xfe#\x00\xe9\x00\r\x00\n\x00")
	got := sourcesIn(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "rules", Labels: map[string]string{api.LabelPolicy: "true"}},
		BinaryData: map[string][]byte{"a.rego": wide, "a_test.rego": wide},
	})
	if diff := cmp.Diff([]policy.Source{{Name: "rules/a.rego", Text: "#é\n"}}, got); diff != "" {
		t.Error(diff)
	}
}
