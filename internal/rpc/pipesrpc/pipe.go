// Package pipesrpc holds the calls that the pipes service answers, and their messages.
package pipesrpc

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// PipeReports asks the named worker how those of the listed Pipes stand that it runs.
func PipeReports(worker string) rpc.Subject[PipeQuery, map[uuid.UUID]PipeReport] {
	const subject rpc.Subject[PipeQuery, map[uuid.UUID]PipeReport] = "pipes.report"
	// A name may hold characters that a subject may not.
	return subject.For(uuid.NewSHA1(uuid.Nil, []byte(worker)).String())
}

// PipeQuery lists Pipes.
type PipeQuery struct {
	Pipes []uuid.UUID `json:"pipes"`
	// Hold has them begin no batch for a few seconds.
	Hold bool `json:"hold,omitempty"`
}

// PipeReport is a worker's view of one Pipe.
type PipeReport struct {
	api.PipeProgress
	// Pending records have left the Subscription, but have yet to take effect.
	Pending int `json:"pending,omitempty"`
	// Unsettled says that the Subscription has yet to hear of some records that have taken effect. It would
	// deliver them again if the Pipe were dropped.
	Unsettled bool `json:"unsettled,omitempty"`
	// Sequence is that of the source StateStore, up to which changes have taken effect or are Pending.
	Sequence uint64 `json:"sequence,omitempty"`
	// Retries numbers the last RETRY PIPE that has had its whole effect.
	Retries     uint64            `json:"retries,omitempty"`
	Backfilling bool              `json:"backfilling,omitempty"`
	Telemetry   api.PipeTelemetry `json:"telemetry"`
}
