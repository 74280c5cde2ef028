package rpc

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// The control leader answers these. Reach it with AskControl.
const (
	Execute  Subject[Statement, Executed]            = "control.execute"
	Sync     Subject[SyncRequest, catalog.Delta]     = "control.sync"
	Register Subject[catalog.Registration, Nothing]  = "control.register"
	Members  Subject[Nothing, []Sighting]            = "control.members"
	Status   Subject[Nothing, api.ControlStatus]     = "control.status"
	Audit    Subject[AuditRequest, []api.AuditEvent] = "control.audit"
)

// Beat tells every voter that a member is alive.
const Beat Subject[Member, Nothing] = "members.beat"

// Advance hands a change to the mirror of the instance that it is For. The reply
// says that the mirror has it.
const Advance Subject[Update, Nothing] = "mirror.advance"

// Statement is one command of an Admin API request.
type Statement struct {
	// RequestID and Position identify the statement across retries.
	RequestID uuid.UUID  `json:"request_id"`
	Position  int        `json:"position"`
	Command   api.Tagged `json:"command"`
	// Body is a hash of the whole request, which a retry must match.
	Body   uint64         `json:"body,omitempty"`
	Caller catalog.Caller `json:"caller,omitzero"`
	// Denied, if set, is why the gateway has refused the statement. Control only audits it.
	Denied *api.Error `json:"denied,omitempty"`
}

// AuditRequest asks for up to Limit events whose Seq is below Before, newest
// first. Control may send fewer, and sends none only at the end.
type AuditRequest struct {
	Before uint64 `json:"before"`
	Limit  uint64 `json:"limit"`
}

// Executed answers a Statement.
type Executed struct {
	Revision catalog.Revision `json:"revision"`
	Result   api.Result       `json:"result"`
}

// Service names a kind of member.
type Service string

// The services that mirror the catalog.
const (
	Gateway Service = "gateway"
	Storage Service = "storage"
)

// Member is one running service that mirrors the catalog.
type Member struct {
	// Instance is new at each start.
	Instance uuid.UUID       `json:"instance"`
	Service  Service         `json:"service"`
	Node     string          `json:"node"`
	Store    catalog.StoreID `json:"store,omitzero"`
	// Leaving is set on a member's last Beat.
	Leaving bool `json:"leaving,omitempty"`
	// Format is the newest version of the messages between services that it speaks.
	Format int    `json:"format"`
	Build  string `json:"build"`

	URL       string `json:"url,omitempty"`
	CPUCores  int    `json:"cpu_cores"`
	DiskBytes uint64 `json:"disk_bytes,omitempty"`
	FreeBytes uint64 `json:"free_bytes,omitempty"`
	// MinFreeBytes is the free space below which it takes no more.
	MinFreeBytes uint64 `json:"min_free_bytes,omitempty"`
	// HoldsData says that a storage node has been part of a Riverbed. No new one is founded beside it.
	HoldsData bool `json:"holds_data,omitempty"`
	// Retired says that a storage node runs, at URL, but may not register.
	Retired bool `json:"retired,omitempty"`
	// Stuck says that a storage node is telling its peers that it is not live.
	Stuck bool  `json:"stuck,omitempty"`
	Usage Usage `json:"usage,omitzero"`
}

// DiskFull reports that the member takes no more, for lack of space.
func (m Member) DiskFull() bool { return m.FreeBytes < m.MinFreeBytes }

// Format is the version of the messages between services that this build speaks.
const Format = 2

// Sighting is a member's last Beat.
type Sighting struct {
	Member
	At time.Time `json:"at"`
}

// SyncRequest asks for the rows that a mirror lacks. The answer is linearizable.
type SyncRequest struct {
	Member Member          `json:"member"`
	Has    catalog.Version `json:"has"`
}

// Update is the Delta that follows a Change.
type Update struct {
	After catalog.Change `json:"after"`
	Delta catalog.Delta  `json:"delta"`
}

const (
	// ControlPatience is how long a call waits for a leader with a majority.
	ControlPatience = 5 * time.Second
	// controlAttempt is when a silent leader is asked again. It doubles each
	// time, so that a slow command is not cut short for ever.
	controlAttempt = time.Second
	controlPause   = 25 * time.Millisecond
)

// AskControl calls the control leader, repeating the call through an election.
func AskControl[Request, Response any](ctx context.Context, bus *nats.Conn, subject Subject[Request, Response], request Request) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, ControlPatience)
	defer cancel()
	giveUp := ControlSilent(api.TryAgain)
	for wait := controlAttempt; ; {
		attempt, cancel := context.WithTimeout(ctx, wait)
		response, err := subject.Call(attempt, bus, request)
		cancel()
		silence, silent := errors.AsType[*UnreachableError](err)
		_, redirected := errors.AsType[*RedirectError](err)
		switch {
		case silent && silence.Sent:
			giveUp, wait = ControlSilent(api.Unknown), 2*wait
		case errors.Is(err, api.ControlUnavailable):
			giveUp = err
		case !silent && !redirected:
			return response, err
		}
		if !process.Sleep(ctx, controlPause) {
			return response, giveUp
		}
	}
}

// ControlSilent is the error for a call that outlasted ControlPatience.
func ControlSilent(outcome api.Outcome) error {
	return api.Errorf(api.ControlUnavailable, "Control Plane is unavailable: no leader with a majority answered").
		WithRemedy("check that a majority of the control voters are running, then send the same request again").
		WithOutcome(outcome)
}
