package runner

import (
	"time"

	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// countPage adds a finished page to the report.
func (s *session) countPage(p page, took time.Duration) {
	s.update(func(r *pipesrpc.PipeReport) {
		r.Backfilling = p.more
		t := &r.Telemetry
		t.Drives++
		if len(p.inputs) > 0 {
			t.Applied++
		} else {
			t.Idle++
		}
		t.RecordsFetched += uint64(len(p.inputs))
		t.FetchBytes += uint64(p.bytes)
		t.LastPageRecords = len(p.inputs)
		t.DriveWallNanos += uint64(took)
		t.LastDriveWallNanos = uint64(took)
		t.LastDriveAt = new(time.Now().UnixNano())
		t.PaneRows, t.PaneBytes = s.chain.Size()
	})
}

// countEntry adds a committed Entry to the report. The session's Checkpoint must still be the one before it.
func (s *session) countEntry(entry journal.Entry) {
	written := uint64(entry.Outputs[journal.Output].Len())
	quarantined := uint64(entry.Outputs[journal.Quarantine].Len())
	s.update(func(r *pipesrpc.PipeReport) {
		t := &r.Telemetry
		t.Outputs += written + quarantined
		t.StateMutations += entry.StoreSequence - s.checkpoint.StoreSequence
		t.RecordsRefused += entry.Counts.Refused - min(entry.Counts.Refused, s.checkpoint.Counts.Refused)
		if s.pipe.WritesStore() {
			t.Emissions += written
		}
	})
}
