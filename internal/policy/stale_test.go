package policy

import (
	"testing"
	"time"
)

func TestAnswersLastLittleLongerThanTheyTook(t *testing.T) {
	now := time.Now()
	second := func(age int) *question {
		return &question{askedAt: now.Add(-time.Duration(age) * time.Second), took: time.Second}
	}
	for name, test := range map[string]struct {
		answers []*question
		stale   bool
	}{
		"none from the background": {nil, false},
		"just in":                  {[]*question{second(2)}, false},
		"long in the queue":        {[]*question{second(5)}, true},
		"as old as they took":      {[]*question{second(5), second(5), second(5)}, false},
		"one old among the new":    {[]*question{second(1), second(60), second(1)}, true},
	} {
		if got := stale(test.answers, now); got != test.stale {
			t.Errorf("%s: stale is %t", name, got)
		}
	}
}
