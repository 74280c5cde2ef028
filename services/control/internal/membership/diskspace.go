package membership

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// MinFreeBytes is the free space below which a voter's disk counts as full.
const MinFreeBytes = 32 << 20

// DiskFull reports that the voter has to live on the space that it has reserved.
func (r Report) DiskFull() bool { return r.DiskBytes > 0 && r.FreeBytes < MinFreeBytes }

// PartitionByDiskSpace sorts the voters that have reported into those with room and those without.
func PartitionByDiskSpace(servers []Server, reports []Report) (roomy, full []ServerID) {
	for _, r := range reports {
		switch {
		case !slices.Contains(servers, Server{ID: r.ID, Votes: true}):
		case r.DiskFull():
			full = append(full, r.ID)
		default:
			roomy = append(roomy, r.ID)
		}
	}
	return roomy, full
}

// RequireDiskSpace refuses a command that could be committed only with the help of a full disk. What is left on such a
// disk is kept for the commands that make room, or that cannot wait.
func RequireDiskSpace(command api.Command, servers []Server, reports []Report) error {
	roomy, full := PartitionByDiskSpace(servers, reports)
	voters := slices.DeleteFunc(slices.Clone(servers), func(s Server) bool { return !s.Votes })
	if len(full) == 0 || 2*len(roomy) > len(voters) || urgent(command) {
		return nil
	}
	var names []string
	for _, id := range full {
		names = append(names, id.Name())
	}
	slices.Sort(names)
	cause := "control is out of disk space: under %s is free on %s"
	return api.Errorf(api.DiskFull, cause, humanize.IBytes(MinFreeBytes), strings.Join(names, ", ")).
		WithRemedy("free some there, then send the same request again; DROP and REVOKE still work")
}

func urgent(command api.Command) bool {
	switch command.(type) {
	case api.Drop, api.SetHistoryPolicy, api.SetQuota, api.PausePipe,
		api.RevokeKey, api.RevokeAccess, api.RevokeWriterSession,
		api.RegisterStorageNode, api.DrainStorageNode, api.UndrainStorageNode, api.RetireStorageNode,
		api.RemoveControlVoter, api.RecoverFeed, api.RecoverStateStore, api.RecoverRiverbed:
		return true
	}
	return false
}
