package reconcile

import (
	"slices"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

// lastReports are the running voters' last heartbeats, and this voter's own report as of now.
func (v *Voter) lastReports() []membership.Report {
	reports := []membership.Report{v.report()}
	for name, heard := range v.running() {
		if name != v.Name {
			reports = append(reports, heard.Report)
		}
	}
	return reports
}

func (v *Voter) disks() (disks []controlrpc.Member) {
	for _, r := range v.lastReports() {
		if r.DiskBytes > 0 {
			disks = append(disks, controlrpc.Member{
				Service: controlrpc.Control, Node: r.ID.Name(),
				DiskBytes: r.DiskBytes, FreeBytes: r.FreeBytes, MinFreeBytes: membership.MinFreeBytes,
			})
		}
	}
	return disks
}

func (l leader) requireDiskSpace(s controlrpc.Statement) error {
	command := s.Command.Command
	if s.Denied != nil {
		command = nil // a caller without rights must not use up what is kept for drops
	}
	return membership.RequireDiskSpace(command, l.term.Servers(), l.lastReports())
}

// requireDiskSpaceToAudit leaves what is kept on a full disk to the attempts that mend a Riverbed.
func (l leader) requireDiskSpaceToAudit(attempt catalog.Attempt) error {
	mends := attempt.Action == api.RemoveControlVoter{}.Tag() || attempt.Action == api.RecoverStateStore{}.Tag()
	if mends && attempt.Outcome.Status != api.AuditRefused {
		return nil
	}
	return membership.RequireDiskSpace(nil, l.term.Servers(), l.lastReports())
}

// stepDownIfDiskFull has a voter with room lead, if the others can go on without this one's disk.
func (l leader) stepDownIfDiskFull() {
	roomy, full := membership.PartitionByDiskSpace(l.term.Servers(), l.lastReports())
	if slices.Contains(full, l.term.ID()) && len(roomy) > len(full) {
		err := l.term.TransferLeadership(roomy[0])
		l.Log.Warn("handing control over, because this voter's disk is full", "to", roomy[0].Name(), "error", err)
	}
}
