package reconcile

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestPagesOfTheLargestRowsFitTheBus(t *testing.T) {
	var source, mirror catalog.State
	notes := api.Properties{"k": strings.Repeat("<", api.MaxPropertyBytes-1)} // six bytes each in JSON
	for i := range pageRows {
		var err error
		create := api.CreateDomain{Name: fmt.Sprint("d", i), Properties: notes}
		source, _, err = catalog.Apply(source, catalog.Proposal{Command: api.Tagged{Command: create}, Seed: uuid.New()})
		require.NoError(t, err)
	}
	for mirror.Change < source.Change {
		delta := page(source, mirror.Change)
		encoded, err := json.Marshal(delta)
		require.NoError(t, err)
		require.Less(t, len(encoded), bus.MaxMessageBytes)
		mirror = mirror.Merge(delta)
	}
	require.Equal(t, pageRows, mirror.Domains.Len())
}

func TestAFullDiskLeavesNoNodeToSpare(t *testing.T) {
	node := controlrpc.Instance{
		Running: true, Member: controlrpc.Member{Service: controlrpc.Index, Node: "a", FreeBytes: 2, MinFreeBytes: 2},
	}
	require.Empty(t, examineIndex(&node))
	node.FreeBytes--
	require.Equal(t, "the disk of index node a is full", examineIndex(&node))
}
