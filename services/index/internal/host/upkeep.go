package host

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
)

const (
	// upkeepInterval is how often copies are saved, and peers asked how theirs stand.
	upkeepInterval = time.Second
	// buildInterval takes its place while a finished build waits for a second copy.
	buildInterval = 50 * time.Millisecond
	surveyTimeout = time.Second
	// maxChores are done at once, each a call to storage or control.
	maxChores = 16
)

func (h *Host) hurry() { signal(h.due) }

// Space measures the disk and acts on what it finds, so that no one is told of a full disk that still takes rows.
func (h *Host) Space() (free, total uint64, err error) {
	if free, total, err = h.Dir.Space(); err == nil {
		h.diskFull.Store(free < h.MinFreeBytes)
	}
	return free, total, err
}

func (h *Host) keepUp() {
	k := keeper{Host: h, silentSince: map[string]time.Time{}, troubledSince: map[holding]time.Time{}}
	for pause := upkeepInterval; ; pause = min(2*pause, upkeepInterval) {
		if _, _, err := h.Space(); h.check(err) != nil {
			return
		}
		replicas := h.all()
		for _, r := range replicas {
			if r.standing().saveDue() {
				_ = r.save() // a full disk stalls the follower in its turn, and anything else stops the node
			}
		}
		k.confer(replicas)
		select {
		case <-h.ctx.Done():
			return
		case <-h.Dir.Tight(): // so that no more rows are paid for by the reserve
		case <-h.due:
			pause = buildInterval / 2
		case <-time.After(pause):
		}
	}
}

// survey asks every index node about some copies. Those that answer are in the result.
func (h *Host) survey(ctx context.Context, ids []uuid.UUID) map[string][]indexrpc.CopyReport {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	var (
		asking  sync.WaitGroup
		mu      sync.Mutex
		answers = map[string][]indexrpc.CopyReport{}
	)
	for peer := range h.state().IndexNodes.All() {
		asking.Go(func() {
			if reports, err := indexrpc.RowsReport.Call(ctx, h.lines, peer.Addr, ids); err == nil {
				mu.Lock()
				defer mu.Unlock()
				answers[peer.Name] = reports
			}
		})
	}
	asking.Wait()
	return answers
}

// holding is one node's copy.
type holding struct {
	node string
	copy uuid.UUID
}

// keeper does what needs the word of other index nodes. It belongs to one goroutine.
type keeper struct {
	*Host
	silentSince   map[string]time.Time
	troubledSince map[holding]time.Time
}

func (k *keeper) confer(replicas []*replica) {
	state := k.state()
	var ids []uuid.UUID
	offered := k.nextToOffer(state, replicas)
	replicas = slices.DeleteFunc(replicas, func(r *replica) bool {
		row, _ := state.Rowset(r.row.ID)
		now := r.standing()
		untrimmed := row.Manual && now.saved.Head.Position.Stamp > now.expired
		return !now.saved.Built || r != offered && !untrimmed && row.Active.Number == r.generation.Number && slices.Contains(row.Holders, k.Name)
	})
	for _, r := range replicas {
		ids = append(ids, r.def.Copy)
	}
	answers, reports := k.survey(k.ctx, ids), map[holding]indexrpc.CopyReport{}
	for peer, answer := range answers {
		for _, report := range answer {
			reports[holding{peer, report.Copy}] = report
		}
	}
	var chores errgroup.Group
	chores.SetLimit(maxChores)
	troubled := map[holding]time.Time{}
	for _, r := range replicas {
		row, _ := state.Rowset(r.row.ID)
		peers := make([]peer, len(row.Holders))
		for i, name := range row.Holders {
			at := holding{name, r.def.Copy}
			report, answered := reports[at]
			if peers[i] = (peer{CopyReport: report, well: answered && (report.Filling || report.Status.Problem == "")}); !peers[i].well {
				troubled[at] = since(k.troubledSince[at])
				peers[i].abandoned = time.Since(troubled[at]) >= k.TrimGrace
			}
		}
		chores.Go(func() error { return r.tend(row, peers) })
		silent := func(name string) bool { _, answered := answers[name]; return !answered }
		if r == offered && whole(peers) && !slices.ContainsFunc(state.Spread(row), silent) {
			chores.Go(func() error {
				return k.Inform(k.ctx, catalog.IndexReport{Whole: &catalog.WholeRowset{Rowset: row.ID, Seen: row.Change}})
			})
		}
	}
	k.troubledSince = troubled
	chores.Go(func() error { return k.replaceSilent(state, answers) })
	if err := chores.Wait(); err != nil && k.ctx.Err() == nil {
		k.Log.Warn("upkeep will be tried again", "error", err)
	}
}

// nextToOffer picks a copy whose holders this node should have changed, so that new nodes get
// their share. It picks none while the node is still handing one over.
func (k *keeper) nextToOffer(state catalog.State, replicas []*replica) *replica {
	var due []*replica
	for _, r := range replicas {
		switch row, _ := state.Rowset(r.row.ID); {
		case row.Dropped || row.Building.Number > 0:
		case !slices.Contains(row.Holders, k.Name):
			return nil
		case mover(row.Holders, state.Spread(row)) == k.Name:
			due = append(due, r)
		}
	}
	if len(due) == 0 {
		return nil
	}
	return due[rand.IntN(len(due))] // so one that is not whole holds up no other
}

func since(earlier time.Time) time.Time {
	if earlier.IsZero() {
		return time.Now()
	}
	return earlier
}

// replaceSilent has control give a long-silent node's copies to others, if there are any to spare.
func (k *keeper) replaceSilent(state catalog.State, answers map[string][]indexrpc.CopyReport) error {
	silent, lost := map[string]time.Time{}, ""
	for peer := range state.IndexNodes.All() {
		if _, answered := answers[peer.Name]; !answered {
			if silent[peer.Name] = since(k.silentSince[peer.Name]); time.Since(silent[peer.Name]) >= k.ReplaceAfter {
				lost = peer.Name
			}
		}
	}
	if k.silentSince = silent; lost == "" || len(answers) < catalog.Copies {
		return nil
	}
	return k.Inform(k.ctx, catalog.IndexReport{Lost: lost})
}

// tend does what is due for a built copy, given how the row's holders stand.
func (r *replica) tend(row catalog.Rowset, peers []peer) error {
	h, now := r.host, r.standing()
	own := slices.Index(row.Holders, h.Name)
	switch {
	case own < 0:
		if relieved(peers, now.saved.Head.Position) {
			h.retire(r)
		}
	case row.Active.Number != r.generation.Number:
		if countBuilt(peers) >= min(2, len(peers)) {
			return h.Inform(h.ctx, catalog.IndexReport{Built: &catalog.BuildEnd{Rowset: row.ID, Copy: r.def.Copy, Cursor: r.progress(now).Applied}})
		}
	case row.Manual:
		through := trimPoint(peers)
		for _, p := range peers {
			r.noteExpired(order.Stamp(p.Status.TrimmedAt))
		}
		if through > r.standing().expired && own == slices.IndexFunc(peers, func(p peer) bool { return p.well && p.Built }) {
			if err := h.router.TrimJournal(h.ctx, row.Feed, through); err != nil {
				return err
			}
			r.noteExpired(through)
		}
	}
	return nil
}

func (r *replica) noteExpired(through order.Stamp) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.now.expired = max(r.now.expired, through)
}

// retire discards a copy that has been given to other nodes, unless it has been given back.
func (h *Host) retire(r *replica) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if row, _ := h.state().Rowset(r.row.ID); !slices.Contains(row.Holders, h.Name) && h.replicas[r.def.Copy] == r {
		delete(h.replicas, r.def.Copy)
		r.stop(errDiscarded)
	}
}

func (h *Host) sweep() {
	for process.Sleep(h.ctx, upkeepInterval) {
		_ = h.check(h.Store.Sweep(h.ctx)) // a failure ends ctx
	}
}

// scrub looks for the damage that reads cannot see.
func (h *Host) scrub() {
	for process.Sleep(h.ctx, h.ScrubInterval) && h.check(h.Store.Verify()) == nil {
		for _, r := range h.all() {
			_ = r.audit() // damage stops the node
		}
	}
}
