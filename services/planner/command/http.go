package command

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/cloudevents/sdk-go/v2/event"
	"golang.org/x/time/rate"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/events/bus"
	"github.com/noderoll/noderoll/internal/runtime/service"
)

const (
	// audience lets a caller use a token that is good for nothing else.
	audience = "noderoll"
	// Each request costs the API server a TokenReview, so one replica passes on only so many.
	requestsPerSecond, requestBurst = 20, 200
)

var statusOf = map[string]int{
	malformed: http.StatusBadRequest, tooLarge: http.StatusRequestEntityTooLarge, unknownCommand: http.StatusBadRequest,
	unauthenticated: http.StatusUnauthorized, forbidden: http.StatusForbidden, notFound: http.StatusNotFound,
	refused: http.StatusUnprocessableEntity, tooManyRequests: http.StatusTooManyRequests, unavailable: http.StatusServiceUnavailable,
}

type endpoint struct {
	desk
	limiter *rate.Limiter
}

// Handler serves POST /events. It needs neither the Lease nor the broker, and the response is the answer.
func Handler(c kube.Client, b *bus.Bus, settings service.Settings, log *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /events", &endpoint{desk: desk{api: c, bus: b, settings: settings, log: log}, limiter: rate.NewLimiter(requestsPerSecond, requestBurst)})
	return mux
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	ctx, cancel := context.WithTimeout(request.Context(), patience)
	defer cancel()
	o, failure := e.admit(ctx, request)
	permitted := failure == nil
	var done outcome
	if permitted {
		done, failure = e.carryOut(ctx, o)
	}
	e.note(o, done, failure)

	subject, reply, err := answer(o, done, failure)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	// A caller without the permission must not be able to write to the stream.
	if permitted {
		if err := e.bus.Publish(ctx, subject, reply); err != nil {
			e.log.Warn("the answer to a command went only to its sender", "id", o.id, "error", err)
		}
	}
	w.Header().Set("Content-Type", event.ApplicationCloudEventsJSON)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if failure != nil {
		w.WriteHeader(statusOf[reasonOf(failure)])
	}
	_ = json.NewEncoder(w).Encode(reply) // the caller has hung up
}

// admit returns the command, if the caller is someone who may send it.
func (e *endpoint) admit(ctx context.Context, request *http.Request) (order, error) {
	scheme, token, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return order{}, reject(unauthenticated, "send a Kubernetes token in the header Authorization: Bearer TOKEN")
	}
	if !e.limiter.Allow() {
		return order{}, reject(tooManyRequests, "at most %d commands a second are taken; send it again", requestsPerSecond)
	}
	user, err := e.authenticate(ctx, strings.TrimSpace(token))
	if err != nil {
		return order{}, err
	}
	body, err := io.ReadAll(io.LimitReader(request.Body, 2*maxSize))
	if err != nil {
		return order{}, reject(malformed, "the body was cut off: %v", err)
	}
	o, err := decode(request.Header, body)
	o.by = user.Username
	if err != nil {
		return o, err
	}
	return o, e.authorize(ctx, user, o)
}

func (e *endpoint) authenticate(ctx context.Context, token string) (authenticationv1.UserInfo, error) {
	for _, audiences := range [][]string{{audience}, nil} {
		review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: audiences}}
		if err := e.api.Create(ctx, review); err != nil {
			return authenticationv1.UserInfo{}, reject(unavailable, "the token could not be checked; send it again")
		}
		if review.Status.Authenticated && (audiences == nil || slices.Contains(review.Status.Audiences, audience)) {
			return review.Status.User, nil
		}
	}
	return authenticationv1.UserInfo{}, reject(unauthenticated, "the token is not valid; get one with `kubectl create token NAME --audience %s`", audience)
}

func (e *endpoint) authorize(ctx context.Context, user authenticationv1.UserInfo, o order) error {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		ResourceAttributes: &authorizationv1.ResourceAttributes{Group: api.GroupVersion.Group, Resource: "commands", Verb: "send", Name: string(o.name)},
	}}
	for key, values := range user.Extra {
		review.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	if err := e.api.Create(ctx, review); err != nil {
		return reject(unavailable, "the permission could not be checked; send it again")
	}
	if !review.Status.Allowed {
		return reject(forbidden, "%s may not send %s; that takes the verb send on commands.noderoll.io with that resource name", user.Username, o.name)
	}
	return nil
}
