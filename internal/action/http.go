package action

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/events/outbox"
	"github.com/noderoll/noderoll/internal/wake"
	"github.com/noderoll/noderoll/schemas"
)

// httpClient follows no redirect: a login page that answers 200 is no passed check.
var httpClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// httpKind needs no memory: after a crash it sends the event again under the same id.
type httpKind struct{ *Runner }

func (httpKind) prepare(context.Context, *try) error { return nil }

func (k httpKind) run(ctx context.Context, t *try) (result, error) {
	// This may be the first time that the event is sent, even for a try that is found again.
	if err := k.requireDrained(ctx, t); err != nil {
		return result{}, err
	}
	// A try that is found again gets one more question, however long no one was there to ask.
	limit := t.timeLeft()
	if !t.fresh {
		limit = max(limit, 10*time.Second)
	}
	asking, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	go func() {
		select {
		case <-t.task.Stop():
			cancel()
		case <-asking.Done():
		}
	}()

	for asked := 0; ; asked++ {
		request, err := k.request(ctx, t)
		if err != nil {
			return result{}, err
		}
		reply, err := send(request.WithContext(asking))
		switch {
		case err == nil && reply.code == http.StatusAccepted:
			if err := t.waitsFor(ctx, request.URL.Host+" answers 202, and is asked again until it has a result"); err != nil {
				return result{}, err
			}
			_ = wake.Sleep(asking, nil, reply.askAgainIn(asked))
		case err == nil && reply.code/100 == 2:
			return result{outcome: succeeded, output: reply.body}, nil
		case err == nil:
			return result{outcome: failed, message: fmt.Sprintf("%s answered %s", request.URL.Host, reply.status), output: reply.body}, nil
		case asking.Err() == nil:
			// The inner error leaves out the URL, whose path may be a secret.
			return result{outcome: failed, message: fmt.Sprintf("%s did not answer: %v", request.URL.Host, errors.Unwrap(err))}, nil
		}
		switch {
		case ctx.Err() != nil:
			return result{}, ctx.Err()
		case wake.Closed(t.task.Stop()):
			return result{outcome: stopped, output: reply.body}, nil
		case asking.Err() != nil:
			ended := t.timedOut()
			ended.output = reply.body
			return ended, nil
		}
	}
}

func (k httpKind) request(ctx context.Context, t *try) (*http.Request, error) {
	data, err := k.data(ctx, t)
	if err != nil {
		return nil, err
	}
	e := event.New()
	e.SetID(t.id())
	e.SetSource("/noderoll/" + string(k.Service))
	e.SetType(schemas.ActionRequested.Type())
	e.SetSubject(data.Node)
	e.SetTime(t.status.StartedAt.UTC())
	traceParent := outbox.TraceParent(ctx)
	if traceParent != "" {
		e.SetExtension("traceparent", traceParent)
	}
	if err := e.SetData(event.ApplicationJSON, data); err != nil {
		return nil, err
	}
	body, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.action.HTTP.URL, bytes.NewReader(body))
	if err != nil {
		return nil, refusal{err}
	}
	request.Header.Set("Content-Type", event.ApplicationCloudEventsJSON)
	request.Header.Set("Traceparent", traceParent)
	if ref := t.action.HTTP.SecretRef; ref != nil {
		token, err := kube.BearerToken(ctx, k.API, k.JobsNamespace, ref)
		if errors.Is(err, kube.ErrNoToken) {
			return nil, refusal{err}
		}
		if err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return request, nil
}

type answer struct {
	code                     int
	status, retryAfter, body string
}

func send(request *http.Request) (answer, error) {
	response, err := httpClient.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	// The status is the result; the body is only shown.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxOutput))
	return answer{code: response.StatusCode, status: response.Status, retryAfter: response.Header.Get("Retry-After"), body: string(body)}, nil
}

func (a answer) askAgainIn(asked int) time.Duration {
	if seconds, err := strconv.Atoi(a.retryAfter); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 300)) * time.Second
	}
	return wake.Backoff(1+asked, 5*time.Second)
}
