package gate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/noderoll/noderoll/internal/cluster/webclient"
)

func TestOnlyAWholeAndEmptyAnswerOpensAGate(t *testing.T) {
	const empty = `"status":"success","data":{"resultType":"vector","result":[]}`
	for body, want := range map[string]string{
		`{` + empty + `}`: "[] <nil>",
		`{` + empty + `,"warnings":["PromQL info: metric might not be a counter"]}`:                           "[] <nil>",
		`{` + empty + `,"infos":["PromQL info: metric might not be a counter"]}`:                              "[] <nil>",
		`{` + empty + `,"warnings":["PromQL info: a remark","store eu is down"]}`:                             "may be partial: store eu is down",
		`{"status":"success","data":{"resultType":"vector","result":[{"metric":{"a":"b"},"value":[1,"1"]}]}}`: `[{a="b"}] <nil>`,
		`{"status":"success","data":{"resultType":"scalar","result":[1,"1"]}}`:                                "instant vector",
		`<html>Please log in</html>`: "not one of Prometheus'",
		`{}`:                         "not one of Prometheus'",
	} {
		if got := fmt.Sprintln(readVector(webclient.Answer{Code: 200, Body: []byte(body)})); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}
