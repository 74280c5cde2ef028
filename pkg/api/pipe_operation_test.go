package api

import (
	"encoding/json"
	"testing"

	fastjson "github.com/segmentio/encoding/json"
	"github.com/stretchr/testify/require"
)

func TestAnOperationKeepsItsOptionsUnderTheFastEncoder(t *testing.T) {
	options := &Enrichment{Freshness: LookupLatest, OnMiss: MissQuarantine}
	sent := Pipe{Operation: Operation{Kind: OperationEnrich, Enrichment: options}}
	text, err := fastjson.Marshal(sent)
	require.NoError(t, err)
	var got Pipe
	require.NoError(t, json.Unmarshal(text, &got))
	require.Equal(t, sent.Operation, got.Operation)
}
