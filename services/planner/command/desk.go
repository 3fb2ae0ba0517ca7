// Package command takes commands from outside systems, over NATS and over HTTP,
// records each once, and answers it.
package command

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/cluster/steer"
	"github.com/noderoll/noderoll/internal/events/bus"
	"github.com/noderoll/noderoll/internal/runtime/service"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/schemas"
)

var answered = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "noderoll_commands_total", Help: "Commands from outside, by result: Accepted, Duplicate, or the reason of the rejection.",
}, []string{"command", "result"})

const duplicate = "Duplicate"

// desk carries commands out. It reads and writes only the API server, so any replica can be one.
type desk struct {
	api      kube.Client
	bus      *bus.Bus
	settings service.Settings
	log      *slog.Logger
}

// outcome is what an accepted command did.
type outcome struct {
	rollout, node string
	message       string
	duplicate     bool
}

// key includes the command's name, so that a caller cannot use up the id of a command that it may not send.
func (o order) key() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", o.source, o.id, o.name))
	return fmt.Sprintf("%x", sum[:10])
}

// carryOut does a command unless it was done before. An error that is no rejection may pass.
func (d *desk) carryOut(ctx context.Context, o order) (outcome, error) {
	if earlier, err := d.receiptFor(ctx, o); err != nil || earlier != nil {
		if err != nil {
			return outcome{}, err
		}
		return outcome{rollout: earlier.Rollout, node: earlier.Node, duplicate: true, message: "A command with this source and id was accepted before, so nothing was done."}, nil
	}
	done, err := d.execute(ctx, o)
	if refusal, isRefusal := errors.AsType[*steer.Refusal](err); isRefusal {
		return done, reject(refused, "%s", refusal.Message)
	}
	switch {
	case apierrors.IsNotFound(err):
		return done, reject(notFound, "%v", err)
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		return done, reject(refused, "%v", err)
	case err != nil:
		return done, err
	}
	// The effect comes first and is safe to repeat, so a crash between the two loses nothing.
	return done, d.keepReceipt(ctx, o, done)
}

// answer builds command.accepted or command.rejected. The same answer has the same id.
func answer(o order, done outcome, failure error) (subject string, e event.Event, err error) {
	name := schemas.CommandAccepted
	data := schemas.AnswerData{
		CommandID: o.id, CommandSource: o.source, Command: string(o.name), Rollout: ifName(done.rollout), Node: ifName(done.node), Message: done.message,
	}
	if done.duplicate {
		data.Reason = duplicate
	}
	if failure != nil {
		name, data.Reason, data.Message = schemas.CommandRejected, reasonOf(failure), failure.Error()
	}
	data.Message = prose.Head(data.Message, 1024)

	e = event.New()
	sum := sha256.Sum256([]byte(data.Reason + data.Message))
	e.SetID(fmt.Sprintf("%s-%x", o.key(), sum[:4]))
	e.SetSource("/noderoll/planner")
	e.SetType(name.Type())
	e.SetTime(time.Now().UTC())
	e.SetSubject(data.Node)
	return name.Subject(data.Rollout, data.Node), e, e.SetData(event.ApplicationJSON, data)
}

func reasonOf(failure error) string {
	if rejected, isRejection := errors.AsType[*rejection](failure); isRejection {
		return rejected.reason
	}
	return unavailable
}

// ifName keeps a sender's text out of a NATS subject, unless it could name an object.
func ifName(text string) string {
	if len(validation.IsDNS1123Subdomain(text)) > 0 {
		return ""
	}
	return text
}

func (d *desk) note(o order, done outcome, failure error) {
	result := "Accepted"
	if failure != nil {
		result = reasonOf(failure)
	} else if done.duplicate {
		result = duplicate
	}
	answered.WithLabelValues(string(o.name), result).Inc()
	d.log.Info("answered a command", "command", o.name, "by", o.by, "source", o.source, "id", o.id, "result", result, "rejection", failure)
}
