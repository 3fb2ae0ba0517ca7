package policy_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/noderoll/noderoll/internal/cluster/input"
	"github.com/noderoll/noderoll/internal/policy"
)

const endless = `package noderoll.node
deny contains "x" if { input.node.name != ""; input.now != ""; r := numbers.range(1, 9999); some a in r; some b in r; some c in r; a + b + c < 0 }`

func TestASlowQuestionIsAnsweredLaterAndOnlyForTheSameFacts(t *testing.T) {
	answered := make(chan struct{}, 8)
	set, background := compile(t, endless), policy.NewBackground(func() { answered <- struct{}{} })
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go background.Run(ctx)
	ask := func(set *policy.Set, node, now string) (findings []policy.Finding, deferred bool) {
		quick := background.Quick(set)
		answers := quick.Gather(false, func() {
			findings = quick.Node(ctx, input.NodeQuery{Now: now, Node: input.Node{Name: node, Ready: true}})
		})
		return findings, answers.Open
	}

	if findings, deferred := ask(set, "a", "one"); !deferred || len(findings) == 0 {
		t.Fatalf("an open question must be deferred and deny; got %v, %t", findings, deferred)
	}
	<-answered
	if findings, deferred := ask(set, "a", "two"); deferred || len(findings) != 1 || !strings.Contains(findings[0].Message, "no answer within 1s") {
		t.Errorf("the answer was not kept; got %v, %t", findings, deferred)
	}
	if _, deferred := ask(set, "b", "two"); !deferred {
		t.Error("the answer about a was given for b")
	}
	if _, deferred := ask(compile(t, endless), "a", "two"); !deferred {
		t.Error("the answer of one policy was given for another")
	}
}

func TestAStoppedSetDeniesWithoutEvaluating(t *testing.T) {
	stop := make(chan struct{})
	set, query := compile(t).Until(stop), input.NodeQuery{Node: input.Node{Ready: true}}
	if findings := set.Node(t.Context(), query); len(findings) > 0 {
		t.Errorf("before the stop it gave %v", findings)
	}
	close(stop)
	if findings := brief("", set.Node(t.Context(), query)); !slices.Equal(findings, []string{policy.RuleError}) {
		t.Errorf("after the stop it gave %v", findings)
	}
}
