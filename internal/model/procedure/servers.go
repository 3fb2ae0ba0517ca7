package procedure

import (
	"net/http"
	"regexp"
	"slices"
	"time"

	"golang.org/x/net/http/httpguts"
	"k8s.io/apimachinery/pkg/util/validation/field"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/schemas"
)

// These go only to sinks. They tell of a state that needs a person, where the other events tell of a transition.
const (
	NodeBlocked    schemas.Event = "node.blocked"
	NodeAwaiting   schemas.Event = "node.awaiting"
	RolloutStalled schemas.Event = "rollout.stalled"
)

var matcherSyntax = regexp.MustCompile(`^\s*[a-zA-Z_][a-zA-Z0-9_]*\s*(=|!=|=~|!~)\s*("([^"\\]|\\.)*"|[^\s",{}=~!]+)\s*$`)

func validateGate(gate *api.Gate, path *field.Path) field.ErrorList {
	alerts := gate.Alertmanager
	if alerts == nil {
		return validateServer(gate.Prometheus.URL, gate.Prometheus.SecretRef, gate.Prometheus.Client, path.Child("prometheus"))
	}
	path = path.Child("alertmanager")
	problems := validateServer(alerts.URL, alerts.SecretRef, alerts.Client, path)
	for i, matcher := range alerts.Matchers {
		if !matcherSyntax.MatchString(matcher) {
			problems = append(problems, field.Invalid(path.Child("matchers").Index(i), matcher, `must be one label, an operator and a value, such as severity="critical"`))
		}
	}
	return problems
}

func validateServer(url string, token *api.SecretKey, client *api.HTTPClient, path *field.Path) field.ErrorList {
	return append(validateURL(url, path.Child("url")), validateClient(token, client, path.Child("client"))...)
}

func validateClient(token *api.SecretKey, client *api.HTTPClient, path *field.Path) (problems field.ErrorList) {
	if client == nil {
		return nil
	}
	if token != nil && client.BasicAuthSecret != "" {
		problems = append(problems, field.Forbidden(path.Child("basicAuthSecret"), "secretRef sends a bearer token in the same header; keep one of the two"))
	}
	for name, value := range client.Headers {
		switch path := path.Child("headers").Key(name); {
		case !httpguts.ValidHeaderFieldName(name):
			problems = append(problems, field.Invalid(path, name, "is no header's name; use letters, digits and -"))
		case !httpguts.ValidHeaderFieldValue(value):
			problems = append(problems, field.Invalid(path, field.OmitValueType{}, "must be one line, with no control character"))
		case slices.Contains([]string{"Authorization", "Content-Type", "Content-Length", "Host"}, http.CanonicalHeaderKey(name)):
			problems = append(problems, field.Forbidden(path, "noderoll sets this header itself; for credentials, use secretRef or basicAuthSecret"))
		}
	}
	return problems
}

// validateTelling checks notify, silence and ttlAfterFinished.
func validateTelling(spec *api.NodeRolloutSpec) (problems field.ErrorList) {
	known := slices.Concat(lifecycle.Rollout.Events(), lifecycle.Node.Events(), []schemas.Event{RolloutStalled, NodeBlocked, NodeAwaiting})
	for i, sink := range spec.Notify {
		path := field.NewPath("spec", "notify").Index(i)
		// The error is stored and logged, so it must not quote the URL.
		if sink.URL != "" && len(validateURL(sink.URL, path)) > 0 {
			problems = append(problems, field.Invalid(path.Child("url"), field.OmitValueType{}, "must be a full http or https URL"))
		}
		problems = append(problems, validateClient(sink.SecretRef, sink.Client, path.Child("client"))...)
		for i, event := range sink.Events {
			if !slices.Contains(known, schemas.Event(event)) {
				problems = append(problems, field.NotSupported(path.Child("events").Index(i), event, known))
			}
		}
	}
	if silence := spec.Silence; silence != nil {
		server := &silence.Alertmanager
		problems = append(problems, validateServer(server.URL, server.SecretRef, server.Client, field.NewPath("spec", "silence", "alertmanager"))...)
	}
	// Elsewhere 0 means no limit, and for a Job it means at once. So it is taken for neither.
	if spec.TTLAfterFinished.Or(time.Second) <= 0 {
		problems = append(problems, field.Invalid(field.NewPath("spec", "ttlAfterFinished"), spec.TTLAfterFinished, "must be more than 0; leave it out to keep the rollout"))
	}
	return problems
}
