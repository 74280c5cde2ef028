package expr

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func BenchmarkRules(b *testing.B) {
	content := api.Content{Payload: []byte(`{"id":90071,"city":"oslo","total":119.99,"count":3,"tags":["a","b"]}`)}
	for name, clauses := range map[string]Clauses{
		"where":      {Where: `payload.total > 100 && payload.city == "oslo"`},
		"key":        {Where: `key.startsWith("a")`},
		"select":     {Select: `{"city": payload.city, "total": payload.total}`},
		"arithmetic": {Select: `payload.total * double(payload.count) / 1.25`},
	} {
		rules, err := clauses.Compile()
		require.NoError(b, err)
		b.Run(name, func(b *testing.B) {
			scope := new(Scope)
			for b.Loop() {
				*scope = Scope{Content: content}
				_, whereErr := rules.Keeps(scope)
				_, selectErr := rules.Payload(scope)
				if whereErr != nil || selectErr != nil {
					b.Fatal(whereErr, selectErr)
				}
			}
		})
	}
}
