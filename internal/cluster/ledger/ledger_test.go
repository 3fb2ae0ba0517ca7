package ledger

import (
	"encoding/json"
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/util/uuid"
)

// BenchmarkEncode reports the size of a ledger with 1,000 nodes in flight, each with a cloud's long name and three reservations.
func BenchmarkEncode(b *testing.B) {
	l := Ledger{Format: format, Slots: Slots{}}
	for i := range 1000 {
		slot := Slot{Upgrade: uuid.NewUUID(), After: 2, Reserves: map[string]int32{}}
		for j := range 3 {
			slot.Reserves[fmt.Sprintf("team-payments/postgres-shard-%d", 3*i+j)] = 1
		}
		l.Slots[fmt.Sprintf("ip-10-120-%d-%d.eu-central-1.compute.internal", i/250, i%250)] = slot
	}
	for b.Loop() {
		text, err := json.Marshal(l)
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(len(text)>>10), "KiB")
	}
}
