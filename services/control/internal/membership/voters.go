package membership

import (
	"slices"
	"strings"

	"github.com/google/uuid"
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

// Report is a running voter's word on itself.
type Report struct {
	ID        ServerID `json:"id"`
	LastIndex uint64   `json:"last_index"`
	// Format is the newest that the voter's build reads.
	Format int `json:"format"`
}

// MayFound reports whether a new Riverbed may be founded. A silent voter might
// hold the only copy of the catalog, so every one must say that it is empty.
func MayFound(reports []Report, voters int) bool {
	return len(reports) == voters && !slices.ContainsFunc(reports, func(r Report) bool { return r.LastIndex > 0 })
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
