package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/cluster/webclient"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/notice"
	"github.com/noderoll/noderoll/internal/model/summary"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/internal/wake"
)

var deliveries = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "noderoll_notifications_total", Help: "Requests to sinks, by outcome: delivered or failed.",
}, []string{"sink", "outcome"})

const (
	// chatInterval is the least time between two chat messages of a rollout under way. What happens meanwhile shares the next.
	chatInterval = 15 * time.Second
	// overdueAfter is how long a rollout may stand still for one of the lastingReasons before that counts as a stall.
	overdueAfter = 15 * time.Minute
	maxBackoff   = 5 * time.Minute
	// restInterval is how often a rollout that has ended is looked at. Only a rollback or a release can add to it.
	restInterval = 2 * time.Second
)

// lastingReasons may end by themselves, and so do not make a rollout Stalled. But a whole night can be lost to one.
var lastingReasons = []string{"NodesWaiting", "BrokerDown", "GateClosed", "GateError", "PolicyInvalid"}

// courier delivers one rollout's notices to one sink, at least once and for each record in order.
type courier struct {
	subject
	sinkName string
	// told holds the marks of this term, which the records may have yet to show.
	told map[types.UID]notice.Mark
	// reason is what the rollout has waited for since reasonSince.
	reason      string
	reasonSince time.Time
	lastSent    time.Time
	failures    int
	// failure is the last delivery's error, or "". No request is made before notBefore.
	failure   string
	notBefore time.Time
}

func (c *courier) run(ctx context.Context) {
	c.told = map[types.UID]notice.Mark{}
	for ctx.Err() == nil {
		rollout, upgrades := c.read()
		if rollout == nil {
			return
		}
		i := slices.IndexFunc(rollout.Spec.Notify, func(sink api.Sink) bool { return sink.Name == c.sinkName })
		if i < 0 {
			c.failure = ""
			c.setStatus(ctx, rollout, c.showFailure)
			return
		}
		c.deliver(ctx, &rollout.Spec.Notify[i], rollout, upgrades)
		c.setStatus(ctx, rollout, c.showFailure)
		wait := lookEvery
		if lifecycle.Ended(rollout) && c.failure == "" {
			wait = restInterval
		}
		_ = wake.Sleep(ctx, nil, wait)
	}
}

func (c *courier) showFailure(status *api.NodeRolloutStatus) {
	status.FailingSinks = slices.DeleteFunc(status.FailingSinks, func(sink api.SinkFailure) bool { return sink.Name == c.sinkName })
	if c.failure != "" {
		status.FailingSinks = append(status.FailingSinks, api.SinkFailure{Name: c.sinkName, Message: c.failure})
	}
	slices.SortFunc(status.FailingSinks, func(a, b api.SinkFailure) int { return strings.Compare(a.Name, b.Name) })
}

// deliver sends what is owed and due, and writes the marks.
func (c *courier) deliver(ctx context.Context, sink *api.Sink, rollout *api.NodeRollout, upgrades []*api.NodeUpgrade) {
	records := []lifecycle.Record{rollout}
	for _, upgrade := range upgrades {
		records = append(records, upgrade)
	}
	defer c.writeMarks(ctx, sink, records)
	owed := c.owed(sink, records)
	underWay := rollout.Status.Nodes.InFlight > 0 || !lifecycle.Ended(rollout) && rollout.Status.Phase != api.PhaseHalted
	switch {
	case len(owed) == 0:
		c.failure = ""
	case time.Now().Before(c.notBefore):
	case sink.Format == api.FormatCloudEvents:
		board := summary.NewBoard(rollout, upgrades...)
		for _, next := range owed {
			if !c.send(ctx, sink, []notice.Notice{next}, board) {
				return
			}
		}
	case !underWay || time.Since(c.lastSent) >= chatInterval:
		c.send(ctx, sink, owed, summary.NewBoard(rollout, upgrades...))
	}
}

// owed puts a rollout's start first, and whatever else is said of it after its nodes.
func (c *courier) owed(sink *api.Sink, records []lifecycle.Record) (owed []notice.Notice) {
	if reason := records[0].GetProgress().Reason; reason != c.reason {
		c.reason, c.reasonSince = reason, time.Now()
	}
	overdue := slices.Contains(lastingReasons, c.reason) && time.Since(c.reasonSince) > overdueAfter
	var last []notice.Notice
	for i, record := range records {
		mark, known := c.told[record.GetUID()]
		if !known {
			mark = notice.MarkOf(record, sink)
		}
		for _, next := range notice.Owed(record, sink, mark, i == 0 && overdue) {
			if i == 0 && (next.OfState || next.Mark.Sequence > 1) {
				last = append(last, next)
			} else {
				owed = append(owed, next)
			}
		}
	}
	return append(owed, last...)
}

func (c *courier) send(ctx context.Context, sink *api.Sink, notices []notice.Notice, board *summary.Board) (delivered bool) {
	err := c.post(ctx, sink, notices, board)
	if ctx.Err() != nil {
		return false
	}
	if err != nil {
		deliveries.WithLabelValues(sink.Name, "failed").Inc()
		c.failures++
		c.failure = prose.Sentence(prose.Head(prose.Line(err.Error()), 400))
		c.notBefore = time.Now().Add(max(webclient.RetryAfter(err), wake.Backoff(2+c.failures, maxBackoff)))
		c.Log.Warn("a sink did not take its message; trying again", "rollout", c.name, "sink", sink.Name, "error", c.failure)
		return false
	}
	deliveries.WithLabelValues(sink.Name, "delivered").Inc()
	c.failures, c.failure, c.lastSent = 0, "", time.Now()
	for _, sent := range notices {
		c.told[sent.Record.GetUID()] = sent.Mark
	}
	return true
}

// post returns errors that hold no part of the sink's URL.
func (c *courier) post(ctx context.Context, sink *api.Sink, notices []notice.Notice, board *summary.Board) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	contentType, body, err := payload(sink.Format, board, notices)
	if err != nil {
		return err
	}
	address := sink.URL
	if sink.URLSecretRef != nil {
		if address, err = kube.SecretValue(ctx, c.Secrets.Reader, c.Secrets.Namespace, sink.URLSecretRef, "url"); err != nil {
			return err
		}
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("its URL is not a full http or https one")
	}
	server, err := c.Secrets.NewClient(ctx, sink.SecretRef, sink.Client)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return errors.New("its URL cannot be used")
	}
	request.Header.Set("Content-Type", contentType)
	// The body of a refusal is not quoted, since it may repeat the URL.
	answer, err := server.Do(request, 0)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("it did not answer within %s", prose.Duration(requestTimeout))
	case err != nil:
		return errors.New("it did not answer: " + strings.NewReplacer(parsed.Host, "the sink", parsed.Hostname(), "the sink").Replace(err.Error()))
	case answer.Code/100 != 2:
		return &webclient.Refusal{Answer: answer}
	}
	return nil
}

// writeMarks puts what was told on the records, so that the next planner does not repeat it.
func (c *courier) writeMarks(ctx context.Context, sink *api.Sink, records []lifecycle.Record) {
	for _, record := range records {
		mark, known := c.told[record.GetUID()]
		if !known || mark == notice.MarkOf(record, sink) {
			continue
		}
		// The UID keeps the mark off a namesake. There is no resourceVersion, since other services write the record all the time.
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:%q}}}`, record.GetUID(), api.AnnotationPrefixNotified+sink.Name, mark)
		err := c.API.Patch(ctx, record.DeepCopyObject().(lifecycle.Record), client.RawPatch(types.MergePatchType, patch))
		if client.IgnoreNotFound(err) != nil {
			if ctx.Err() == nil {
				c.Log.Warn("could not record what a sink was told; a restart may repeat it", "record", record.GetName(), "error", err)
			}
			return
		}
	}
}
