package engine

import (
	"fmt"
	"testing"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func BenchmarkBuildingAnIndex(b *testing.B) {
	def := &Definition{
		Shape:  mutation.Shape{Keys: []api.NamedKey{{}}},
		Fields: []api.Field{api.JSONField("city"), api.JSONField("total")},
	}
	records := make([]api.Content, 10_000)
	for i := range records {
		records[i].Key = fmt.Append(nil, "order-", i)
		records[i].Payload = fmt.Appendf(nil, `{"city":"c%d","total":%d,"note":"%060d"}`, i%100, i, i)
	}
	b.ReportAllocs()
	for b.Loop() {
		state := New(def, Head{Format: format}).On(memory{})
		for i, record := range records {
			if err := state.Apply(order.Position{Stamp: order.Stamp(i + 1)}, record); err != nil {
				b.Fatal(err)
			}
		}
	}
}
