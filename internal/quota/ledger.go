package quota

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// A process that has not reported for peerTimeout is taken to have stopped.
	peerTimeout = 2 * time.Second
	// limitedFor is how long a flow is shown as limited after something was held back.
	limitedFor = 10 * time.Second
	// rateMemory is the time constant of the average that is shown as a flow's rate.
	rateMemory = 2 * time.Second
)

// ledger is one process's account of each Domain that has a quota. It touches no clock or socket, and belongs to one
// goroutine at a time.
type ledger struct {
	self     uuid.UUID
	accounts map[uuid.UUID]*account
	peers    map[uuid.UUID]peer
	// limitedAt is the latest of all the accounts'.
	limitedAt [flowCount]time.Time
}

type account struct {
	flows  [flowCount]meter
	stored storedBytes
}

// meter is one flow of one Domain.
type meter struct {
	bucket
	limitedAt time.Time
	// average is the rate up to reportedAt, and unreported the bytes since.
	average    float64
	unreported int
	reportedAt time.Time
}

// report is what a process tells the others. It leaves out the Domains that it does nothing for.
type report struct {
	From    uuid.UUID                           `json:"from"`
	Domains map[uuid.UUID][flowCount]flowReport `json:"domains,omitempty"`
}

type flowReport struct {
	// Draining says that the bucket is not empty, and so takes a share of the rate.
	Draining bool   `json:"draining,omitempty"`
	Limited  bool   `json:"limited,omitempty"`
	Rate     uint64 `json:"rate,omitempty"`
}

type peer struct {
	report
	heardAt time.Time
}

func newLedger() ledger {
	return ledger{self: uuid.New(), accounts: map[uuid.UUID]*account{}, peers: map[uuid.UUID]peer{}}
}

func (l *ledger) account(domain uuid.UUID) *account {
	if l.accounts[domain] == nil {
		l.accounts[domain] = &account{}
	}
	return l.accounts[domain]
}

// meter gives a flow as it stands now, draining at this process's share of the Domain's rate.
func (l *ledger) meter(domain catalog.Domain, flow Flow, now time.Time) *meter {
	sharers := 1.0
	for _, p := range l.peers {
		if p.Domains[domain.ID][flow].Draining {
			sharers++
		}
	}
	m := &l.account(domain.ID).flows[flow]
	m.drain(now, float64(flow.limit(domain.Quota))/sharers)
	return m
}

// wait is zero if the flow may go on. Otherwise it is the time until the bucket has drained to a fraction of its brim.
func (l *ledger) wait(domain catalog.Domain, flow Flow, fraction float64, now time.Time) time.Duration {
	m := l.meter(domain, flow, now)
	if !m.full() {
		return 0
	}
	m.limitedAt, l.limitedAt[flow] = now, now
	return m.timeTo(fraction)
}

func (l *ledger) charge(domain catalog.Domain, flow Flow, bytes int, now time.Time) {
	m := l.meter(domain, flow, now)
	m.add(bytes)
	m.unreported += bytes
}

// report sums up the time since the last one, and closes the accounts of Domains that no longer have a quota.
func (l *ledger) report(domains catalog.Table[catalog.Domain], now time.Time) report {
	r := report{From: l.self, Domains: map[uuid.UUID][flowCount]flowReport{}}
	for id := range l.accounts {
		domain, _ := domains.Get(id)
		if domain.Dropped || !domain.Quota.IsSet() {
			delete(l.accounts, id)
			continue
		}
		var flows [flowCount]flowReport
		for flow := range flowCount {
			m := l.meter(domain, flow, now)
			m.updateAverage(now)
			flows[flow] = m.report(now)
		}
		if flows != [flowCount]flowReport{} {
			r.Domains[id] = flows
		}
	}
	return r
}

func (m *meter) updateAverage(now time.Time) {
	kept := math.Exp(-now.Sub(m.reportedAt).Seconds() / rateMemory.Seconds())
	m.average = m.average*kept + float64(m.unreported)/rateMemory.Seconds()
	m.unreported = 0
	m.reportedAt = now
}

func (m *meter) report(now time.Time) flowReport {
	return flowReport{Draining: m.level > 0, Limited: now.Sub(m.limitedAt) < limitedFor, Rate: uint64(m.average)}
}

// hear takes any process's report, this one's too. Silent peers are forgotten only here, when the bus is seen to
// work, so the shares stay as they were for as long as it is down.
func (l *ledger) hear(r report, now time.Time) {
	maps.DeleteFunc(l.peers, func(_ uuid.UUID, p peer) bool { return now.Sub(p.heardAt) > peerTimeout })
	if r.From != l.self {
		l.peers[r.From] = peer{r, now}
	}
}

// use adds up what all processes do for a Domain. It leaves Feeds to the catalog.
func (l *ledger) use(domain uuid.UUID, now time.Time) api.QuotaUse {
	own := l.account(domain)
	use := api.QuotaUse{StoredBytes: own.stored.estimate()}
	add := func(write, read flowReport) {
		use.WriteBytes += write.Rate
		use.ReadBytes += read.Rate
		use.WritesLimited = use.WritesLimited || write.Limited
		use.ReadsLimited = use.ReadsLimited || read.Limited
	}
	add(own.flows[Write].report(now), own.flows[Read].report(now))
	for _, p := range l.peers {
		add(p.Domains[domain][Write], p.Domains[domain][Read])
	}
	return use
}

// storedBytes estimates what a Domain stores, from measurements that are a second or two old and from what this
// process has appended since each.
type storedBytes struct {
	appended int64
	// bases are the latest measurements, each less what had been appended when it was asked for. The newest may
	// lack records that an older one and appended cover between them.
	bases [3]int64
}

func (s *storedBytes) measured(bytes uint64, appendedBefore int64) {
	copy(s.bases[1:], s.bases[:])
	s.bases[0] = int64(bytes) - appendedBefore
}

func (s *storedBytes) estimate() uint64 { return uint64(max(slices.Max(s.bases[:])+s.appended, 0)) }
