package policy

import (
	"reflect"
	"testing"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
)

func TestConvertTakesFieldsOfAnyKind(t *testing.T) {
	type Common struct {
		Name string `json:"name"`
	}
	facts := struct {
		Common
		Share  float64             `json:"share"`
		Count  *int32              `json:"count"`
		Unset  *int32              `json:"unset"`
		At     time.Time           `json:"at"`
		Groups map[string][]string `json:"groups"`
		None   []Common            `json:"none,omitempty"`
		Hidden string              `json:"-"`
	}{Common: Common{"a"}, Share: 0.5, Count: new(int32(7000)), At: time.Unix(0, 0).UTC(), Groups: map[string][]string{"g": nil}}

	got, err := convert(reflect.ValueOf(facts), selectAll)
	want := ast.MustParseTerm(`{"name": "a", "share": 0.5, "count": 7000, "unset": null, "at": "1970-01-01T00:00:00Z", "groups": {"g": []}, "none": []}`)
	if err != nil || !got.Equal(want) {
		t.Errorf("got %v, %v\nwant %v", got, err, want)
	}
}
