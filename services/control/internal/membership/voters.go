package membership

import (
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// ServerID is a control voter's name and store id. A voter that loses its data
// comes back with a new one, and so never votes as its former self.
type ServerID string

// NewServerID joins a name and a store id.
func NewServerID(name string, store uuid.UUID) ServerID { return ServerID(name + "/" + store.String()) }

// Name is the voter's name.
func (id ServerID) Name() string {
	name, _, _ := strings.Cut(string(id), "/")
	return name
}

// Report is how a running voter describes itself.
type Report struct {
	ID        ServerID `json:"id"`
	LastIndex uint64   `json:"last_index"`
	// HeldData says that its directory has had data before, even if it is empty now.
	HeldData bool `json:"held_data,omitempty"`
	// Format is the newest that the voter's build reads.
	Format int    `json:"format"`
	Build  string `json:"build,omitempty"`
	// Addr is where it replicates, and Listed are the voters that it was started with, sorted.
	Addr   string   `json:"addr,omitempty"`
	Listed []string `json:"listed,omitempty"`
	// DiskBytes is the size of its disk, of which FreeBytes are free.
	DiskBytes uint64 `json:"disk_bytes,omitempty"`
	FreeBytes uint64 `json:"free_bytes,omitempty"`
}

// BootstrapVoters returns the listed voters if they may found a new Riverbed. A silent one
// might hold the only copy of the catalog, so every one must say that it is empty, and always was.
// One with another list might found another Riverbed at the same moment.
func BootstrapVoters(reports []Report, listed []string) (founders []ServerID) {
	for _, r := range reports {
		if r.LastIndex > 0 || r.HeldData {
			return nil
		}
		if slices.Contains(listed, r.ID.Name()) && slices.Equal(r.Listed, listed) {
			founders = append(founders, r.ID)
		}
	}
	if len(founders) < len(listed) {
		return nil
	}
	return founders
}

// Server is a member of the Raft group.
type Server struct {
	ID    ServerID
	Votes bool
}

// Action is a kind of change to the Raft group.
type Action string

// The actions.
const (
	Keep       Action = "keep"
	Remove     Action = "remove"
	AddLearner Action = "add as learner"
	Promote    Action = "promote"
)

// NextChange is one step towards a group of exactly the reporting voters' present
// selves. A new one votes only once it has the log up to committed.
func NextChange(group []Server, reports []Report, committed uint64) (Action, ServerID) {
	for _, report := range reports {
		at := slices.IndexFunc(group, func(s Server) bool { return s.ID.Name() == report.ID.Name() })
		switch {
		case at < 0:
			return AddLearner, report.ID
		case group[at].ID != report.ID:
			return Remove, group[at].ID
		case !group[at].Votes && report.LastIndex >= committed:
			return Promote, report.ID
		}
	}
	return Keep, ""
}

// MinVoters is the fewest that can lose one and go on.
const MinVoters = 3

// MayRemove returns the member that an operator means, or nothing if it is gone already.
func MayRemove(group []Server, reports []Report, name string) (id ServerID, err error) {
	left := 0
	for _, server := range group {
		if server.ID.Name() == name {
			id = server.ID
		} else if server.Votes {
			left++
		}
	}
	switch {
	case slices.ContainsFunc(reports, func(r Report) bool { return r.ID.Name() == name }):
		return "", api.Disallow("control voter %s is running, and would join again", name).WithRemedy("stop it first")
	case id != "" && left < MinVoters:
		const cause = "without %s there would be %d control voters, and %d are needed"
		return "", api.Disallow(cause, name, left, MinVoters).
			WithRemedy("start its successor first, and wait until SHOW CONTROL VOTERS says that it votes")
	}
	return id, nil
}
