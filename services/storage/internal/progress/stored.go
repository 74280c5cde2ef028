package progress

import (
	"math"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// This file has all that the package logs or checkpoints. The JSON names are a stored format: never change one.

// command is one log entry: a call, with all that the owner added to it.
type command struct {
	Resource uuid.UUID `json:"resource"`
	Op       op        `json:"op"`
	Request  uuid.UUID `json:"request,omitzero"`
	// Digest, if set, is a hash of what the client sent. The Request is then remembered, and is not run twice.
	Digest uint64 `json:"digest,omitempty"`
	// One of these is set, except in opForget.
	Reader       *readerArgs       `json:"reader,omitempty"`
	Subscription *subscriptionArgs `json:"subscription,omitempty"`

	Now order.Stamp `json:"now"`
	// Fetches have been counted by the owner alone since the command before.
	Fetches uint64 `json:"fetches,omitempty"`
	// Assignment is what the owner made of an Offer. The Offer itself is not logged.
	Assignment *assignment `json:"award,omitempty"`
	// Rules are those of the owner that logged it.
	Rules rules `json:"rules,omitempty"`
}

// op is what a command does.
type op string

// The ops of calls, which storagerpc describes.
const (
	opInspect           op = "look"
	opFetch             op = "fetch"
	opCheck             op = "check"
	opAck               op = "ack"
	opSeek              op = "seek"
	opSkipExpired       op = "overtaken"
	opOpen              op = "open"
	opClose             op = "close"
	opDeliver           op = "deliver"
	opSent              op = "sent"
	opUnsent            op = "unsent"
	opSkipEarly         op = "pass"
	opJoin              op = "join"
	opClaim             op = "claim"
	opRenew             op = "renew"
	opRelease           op = "release"
	opTransfer          op = "transfer"
	opOffer             op = "offer"
	opWaiveAttempt      op = "excuse"
	opReleaseQuarantine op = "unpark"
	opAttach            op = "attach"
	opTake              op = "take"
	opDetach            op = "detach"
)

// The ops that the owner logs of its own accord.
const (
	// opExpire frees the windows of leases that have run out, and forgets idle members and leases.
	opExpire op = "lapse"
	// opForget ends a Reader or a Subscription that has been dropped.
	opForget op = "forget"
	// opForgetFeed ends a Subscription's progress in the Feed of its one place, which has been dropped.
	opForgetFeed op = "forget_feed"
)

// rules number the changes to what a command does. A log is replayed by later releases, and each
// command must then do just what it did when it was logged. Those of release 1 have the number zero.
type rules uint8

const (
	// keepExpiredPagesAndGaps remembers the page of a lease that runs out, and a gap until it has been reported.
	keepExpiredPagesAndGaps rules = 1
	// noteAckHabit records, at a session's first ack, whether its client acknowledges each page.
	noteAckHabit rules = 2
	// renumberOnDetach leaves a member its windows when a dropped Pipe's records return to them.
	renumberOnDetach rules = 3

	currentRules = renumberOnDetach
)

// readerArgs are the logged form of a storagerpc.ReaderCall, which describes the fields.
type readerArgs struct {
	Origin      readerOrigin   `json:"origin,omitzero"`
	Epoch       uint64         `json:"epoch,omitempty"`
	Capacity    int            `json:"capacity,omitempty"`
	Tracked     bool           `json:"tracked,omitempty"`
	Verified    bool           `json:"vouched,omitempty"`
	From        order.Position `json:"from,omitzero"`
	To          order.Position `json:"to,omitzero"`
	Records     int            `json:"records,omitempty"`
	RequestedAt order.Stamp    `json:"asked,omitempty"`
	Seeks       uint64         `json:"seeks,omitempty"`
	Gap         *api.Gap       `json:"gap,omitempty"`
}

// subscriptionArgs are the logged form of a storagerpc.SubscriptionCall, which describes the fields.
type subscriptionArgs struct {
	Budget      api.RetryBudget `json:"budget,omitzero"`
	Holder      holder          `json:"holder,omitzero"`
	Work        uuid.UUID       `json:"work,omitzero"`
	LeaseEpoch  uint64          `json:"lease_epoch,omitempty"`
	Ticks       int             `json:"ticks,omitempty"`
	Pin         *order.Window   `json:"pin,omitempty"`
	To          holder          `json:"to,omitzero"`
	Untried     bool            `json:"untried,omitempty"`
	NotAFailure bool            `json:"blameless,omitempty"`
	Begin       *[]place        `json:"begin,omitempty"`
	Places      []place         `json:"places,omitempty"`
	Acked       []grant         `json:"acked,omitempty"`
	HasEvidence bool            `json:"evidenced,omitempty"`
	Failed      *place          `json:"failed,omitempty"`
	Quarantine  []place         `json:"park,omitempty"`
	Release     []place         `json:"unpark,omitempty"`
	ReleaseAll  bool            `json:"unpark_all,omitempty"`
	Discard     bool            `json:"discard,omitempty"`
	Taker       taker           `json:"taker,omitzero"`
}

// assignment is what the owner made of an Offer.
type assignment struct {
	// Cleared moves frontiers over spans that hold no wanted record, which keeps a quiet window from being
	// searched from ever further back.
	Cleared []clearedSpan `json:"cleared,omitempty"`
	// Exhausted have used up the retry budget.
	Exhausted []setAside `json:"exhausted,omitempty"`
	// Grants get their numbers when the assignment is carried out. The rest is copied to the lease.
	Grants   []grant `json:"grants,omitempty"`
	Limit    int     `json:"limit"`
	Attempt  uint64  `json:"attempt,omitempty"`
	Narrowed bool    `json:"narrowed,omitempty"`
}

// clearedSpan says up to where each window of a Feed has no wanted record.
type clearedSpan struct {
	Feed uuid.UUID       `json:"feed"`
	To   frontier.Stamps `json:"to"`
}

// resource is one Reader or one Subscription. A checkpoint is a map of them by id.
type resource struct {
	// Now never falls, whatever the clock of a new owner says.
	Now order.Stamp `json:"now"`
	// Sequence counts its commands.
	Sequence uint64    `json:"sequence"`
	Receipts []receipt `json:"receipts,omitempty"`

	Reader       *reader       `json:"reader,omitempty"`
	Subscription *subscription `json:"subscription,omitempty"`
}

// receipt stands for a request that has run.
type receipt struct {
	Request uuid.UUID   `json:"request"`
	Digest  uint64      `json:"digest"`
	At      order.Stamp `json:"at"`
	// Epoch is the session's or the member's, as the request left it.
	Epoch uint64 `json:"epoch,omitempty"`
}

// activity is what Readers and Subscriptions both keep for those who watch them.
type activity struct {
	// Version changes with whatever might end a long poll.
	Version uint64 `json:"version"`
	Counts  counts `json:"counts"`
}

// counts is the traffic of one Reader or Subscription.
type counts struct {
	Calls       map[op]uint64 `json:"calls,omitempty"`
	Records     uint64        `json:"records,omitempty"`
	AckedFeeds  uint64        `json:"acked_feeds,omitempty"`
	Quarantined uint64        `json:"quarantined,omitempty"`
	Released    uint64        `json:"released,omitempty"`
	LastOp      op            `json:"last_op,omitempty"`
	LastAt      order.Stamp   `json:"last_at,omitempty"`
}

// reader is a Reader's progress. Acked <= Delivered <= MaxDelivered.
type reader struct {
	Origin readerOrigin   `json:"origin"`
	Acked  order.Position `json:"acked,omitzero"`
	// Delivered is what the next page follows. It falls back when a page is taken as lost.
	Delivered order.Position `json:"delivered,omitzero"`
	// MaxDelivered is the furthest that the session may have been sent, and so may acknowledge.
	MaxDelivered order.Position `json:"reached,omitzero"`
	Page         readerPage     `json:"page,omitzero"`

	Epoch    uint64 `json:"epoch,omitempty"`
	Active   bool   `json:"active,omitempty"`
	Capacity int    `json:"capacity,omitempty"`
	// Seeks counts them all, and Moved says that there has been one in this session.
	Seeks uint64   `json:"seeks,omitempty"`
	Moved bool     `json:"moved,omitempty"`
	Gap   *api.Gap `json:"gap,omitempty"`
	activity
	Habit ackHabit `json:"habit,omitempty"`
}

// readerOrigin is a Start, and the position at or before which it has nothing to deliver.
type readerOrigin struct {
	Start api.Start      `json:"start,omitzero"`
	After order.Position `json:"after,omitzero"`
}

// readerPage is the last page of a session.
type readerPage struct {
	Request uuid.UUID      `json:"request"`
	From    order.Position `json:"from"`
	To      order.Position `json:"to"`
	Records int            `json:"records"`
	// InDoubt says that it is not known to have been sent. No page may follow it yet.
	InDoubt bool `json:"in_doubt,omitempty"`
	// RequestedAt is when its fetch came in. It is zero once the client has read ahead of the page, and for a
	// client that keeps track itself.
	RequestedAt order.Stamp `json:"asked,omitempty"`
}

// ackHabit is what the first ack of a session showed of its client. It is empty until then.
type ackHabit string

const (
	acksEachPage     ackHabit = "each_page"
	acksSeveralPages ackHabit = "several_pages"
)

// subscription is a Subscription's progress.
type subscription struct {
	activity
	// Started is zero until the frontiers have been fixed.
	Started order.Stamp `json:"started"`
	// Rewinds counts the times that records became wanted again. What was worked out before one is out of date.
	Rewinds uint64 `json:"era"`
	// LastGrant is the number of the last grant.
	LastGrant uint64                      `json:"grants"`
	Feeds     map[uuid.UUID]*feedProgress `json:"feeds"`
	Members   map[uuid.UUID]member        `json:"members"`
	// Leases are by work id.
	Leases map[uuid.UUID]*lease       `json:"leases"`
	Pipes  map[uuid.UUID]attachedPipe `json:"takers,omitempty"`

	// Newest is the latest position that was acknowledged or taken, and Gap the last that was met.
	Newest         *place          `json:"newest,omitempty"`
	Skipped        []setAside      `json:"skipped,omitempty"`
	Gap            *api.Gap        `json:"gap,omitempty"`
	UnreportedGaps []unreportedGap `json:"untold,omitempty"`
}

// feedProgress is a Subscription's progress in one Feed.
type feedProgress struct {
	frontier.Frontier
	Failures map[order.Window]failureCount `json:"troubles,omitempty"`
}

// failureCount counts the failed deliveries at a window's frontier, whoever's they were.
type failureCount struct {
	// The records through this stamp were in Shared pages that failed. Any one of a page's records may have
	// been the cause.
	Through order.Stamp `json:"through"`
	Shared  uint64      `json:"shared,omitempty"`
	// The Record with this stamp has failed Alone times more, by itself.
	Record     order.Stamp `json:"record,omitempty"`
	Alone      uint64      `json:"alone,omitempty"`
	RestsUntil order.Stamp `json:"rests_until,omitempty"`
}

type member struct {
	Epoch uint64      `json:"epoch"`
	Seen  order.Stamp `json:"seen"`
	// Starved is when its last lease ended with no work, while others had some.
	Starved order.Stamp `json:"starved,omitempty"`
}

// holder is a member at one of its epochs.
type holder struct {
	Member uuid.UUID `json:"member"`
	Epoch  uint64    `json:"epoch,omitempty"`
}

// lease is a member's right to one page, for a time.
type lease struct {
	Work    uuid.UUID     `json:"work"`
	Holder  holder        `json:"holder"`
	Epoch   uint64        `json:"epoch"`
	Expires order.Stamp   `json:"expires"`
	Pin     *order.Window `json:"pin,omitempty"`

	// Grants make up its page, with at most one for each Feed. They are in the order of their numbers.
	Grants []grant `json:"grants,omitempty"`
	// Granted is when the first of them was made.
	Granted order.Stamp `json:"granted,omitempty"`
	// Limit is what its page was made for, and Attempt which delivery that is.
	Limit   int    `json:"limit,omitempty"`
	Attempt uint64 `json:"attempt,omitempty"`
	// Narrowed says that the page is one suspect record, and must stay so.
	Narrowed bool `json:"narrowed,omitempty"`
	// AttemptWaived keeps the page from counting as failed if it is not acknowledged.
	AttemptWaived bool `json:"excused,omitempty"`
	// Exhausted were set aside by the fetch with the id ExhaustedBy.
	Exhausted   []setAside `json:"exhausted,omitempty"`
	ExhaustedBy uuid.UUID  `json:"exhausted_by,omitzero"`
	// ExpiredPage is what it had when it ran out, until another lease is given any of those windows.
	ExpiredPage *expiredPage `json:"lapsed,omitempty"`
}

// grant is a lease's sole right to some windows of a Feed. Its page is their wanted records up to Through.
type grant struct {
	// Number is never used twice in a Subscription.
	Number  uint64          `json:"number"`
	Feed    uuid.UUID       `json:"feed"`
	Windows order.WindowSet `json:"windows"`
	Through order.Position  `json:"through"`
	Records int             `json:"records,omitempty"`
}

// expiredPage is the page of a lease that has run out, and the Subscription's Rewinds at that time.
type expiredPage struct {
	Grants  []grant `json:"grants"`
	Rewinds uint64  `json:"era"`
}

// place is a position in a Feed.
type place struct {
	Feed uuid.UUID `json:"feed"`
	order.Position
}

// setAside is a record that has been quarantined or skipped.
type setAside struct {
	Feed uuid.UUID `json:"feed"`
	frontier.QuarantinedRecord
	Skipped bool `json:"skipped,omitempty"`
}

// unreportedGap is a gap that no member is known to have heard of.
type unreportedGap struct {
	api.Gap
	// Since is, for the gap whose turn it is, the number of the last grant whose page may lack it.
	Since uint64 `json:"since"`
}

// detachedEpoch is the epoch with which the logs of release 1 shut a dropped Pipe out, in place of opDetach.
const detachedEpoch = math.MaxUint64

// taker is the stored form of a storagerpc.Taker, which describes the fields.
type taker struct {
	Pipe      uuid.UUID   `json:"pipe"`
	Epoch     uint64      `json:"epoch"`
	Session   order.Epoch `json:"session"`
	Take      *take       `json:"take,omitempty"`
	Unwritten uint64      `json:"unwritten,omitempty"`
}

// attachedPipe is a Pipe, with what the Subscription needs in order to get records back from it.
type attachedPipe struct {
	taker
	// Earlier is the take before the last, while that is unwritten. A Pipe journals a take only once the one
	// before has been written, and asks for no further one until then, so there is no third.
	Earlier *take `json:"earlier,omitempty"`
	// SeekAfter is, for each Feed, the number of the last take before a seek chose another place in it.
	SeekAfter map[uuid.UUID]uint64 `json:"sought,omitempty"`
}

// take is the stored form of a storagerpc.Take. It is never changed once it has been made.
type take struct {
	Number  uint64       `json:"number"`
	Spans   []recordSpan `json:"stretches"`
	Records int          `json:"records"`
	Gap     bool         `json:"gap,omitempty"`
}

// recordSpan is the stored form of a storagerpc.RecordSpan.
type recordSpan struct {
	Feed    uuid.UUID          `json:"feed"`
	Windows order.WindowSet    `json:"windows"`
	After   order.Stamp        `json:"after"`
	Through order.Stamp        `json:"through"`
	Wanted  *frontier.Frontier `json:"wanted,omitempty"`
}
