package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// A record is failing once it has been tried in vain failingAttempts times.
	failingAttempts = 3
	// A waiting record is about to expire once it has used this much of a limit.
	nearExpiry = 0.75
)

func consumerFindings(f Facts) (found []api.Finding) {
	var unchecked []string
	var reason error
	for _, c := range f.Consumers {
		if c.Unknown != nil {
			unchecked = append(unchecked, c.Name)
			reason = cmp.Or(reason, c.Unknown)
			continue
		}
		held := slices.Concat(c.stuckMembers(f.Patience), c.failingRecord())
		if held == nil {
			held = c.behind(f.Patience)
		}
		for _, finding := range slices.Concat(held, c.expiring(), c.gap(), c.quarantine()) {
			finding.Kind, finding.Name = c.Kind, c.Name
			found = append(found, finding)
		}
	}
	if unchecked != nil {
		found = append(found, api.Finding{
			Code: api.FoundUnchecked, Condition: api.Healthy,
			What:   fmt.Sprintf("Nothing is known of %s", list(unchecked)),
			Why:    sentence("their progress could not be read in time: " + reason.Error()),
			Doing:  "They are left out of the lag.",
			Remedy: "Mend what is wrong with storage, or look at each with DESCRIBE.",
		})
	}
	return found
}

func (c Consumer) title() string { return nouns[c.Kind] + " " + c.Name }

func (c Consumer) waiting() string {
	return fmt.Sprintf("%s, the oldest for %s.", count(c.Lag, "record waits", "records wait"), duration(c.Waited))
}

func (c Consumer) stuckMembers(patience time.Duration) (found []api.Finding) {
	for _, page := range c.Pages {
		if page.Held < patience {
			continue
		}
		found = append(found, api.Finding{
			Code: api.FoundMemberStuck, Condition: api.Degraded,
			What: fmt.Sprintf("A member of %s is stuck", c.title()),
			Why: fmt.Sprintf("Member %s has held %s for %s without an ack, which holds up %d of the 256 key windows.",
				page.Member, count(page.Records, "record", "records"), duration(page.Held), page.Windows),
			Doing: fmt.Sprintf("The other windows flow. "+
				"Unless the member renews its lease, that ends in %s and the records go to another.",
				duration(page.LeaseLeft)),
			Remedy: "Find out what its handler is waiting for, or restart it.",
		})
	}
	return found
}

func (c Consumer) failingRecord() []api.Finding {
	if c.Failing == nil || c.Failing.Attempts < failingAttempts {
		return nil
	}
	finding := api.Finding{
		Code: api.FoundRecordFailing, Condition: api.Degraded,
		What: fmt.Sprintf("A record of %s keeps failing", c.title()),
		Why: fmt.Sprintf("A page of Feed %s has been delivered %d times without an ack.",
			c.Failing.Feed, c.Failing.Attempts),
		Doing:  "It is delivered again and again, and the later records of its key window wait behind it.",
		Remedy: "Mend the handler. A Subscription with MAX DELIVERY ATTEMPTS would set the record aside.",
	}
	if c.Failing.Cursor != "" {
		finding.Why = fmt.Sprintf("The record of Feed %s at Cursor %s has been delivered %d times without an ack.",
			c.Failing.Feed, c.Failing.Cursor, c.Failing.Attempts)
	}
	if c.Budget.MaxAttempts > 0 {
		finding.Doing += fmt.Sprintf(" After %d attempts it is set aside.", c.Budget.MaxAttempts)
		finding.Remedy = "Mend the handler, or let the attempts run out."
	}
	return []api.Finding{finding}
}

// behind is no fault by itself: some consumers run once a night.
func (c Consumer) behind(patience time.Duration) []api.Finding {
	if c.Piped || c.Lag == 0 || c.Waited < patience {
		return nil
	}
	finding := api.Finding{
		Code: api.FoundConsumerBehind, Condition: api.Healthy,
		What:  fmt.Sprintf("%s is %s behind", c.title(), duration(c.Waited)),
		Why:   c.waiting(),
		Doing: "They are kept until they are acknowledged, or a History Policy expires them.",
		Remedy: "Watch it with `wwctl top`. " +
			"If the lag does not fall, make the consumer faster, or run more members of a Subscription.",
	}
	if c.Members == 0 {
		finding.Why = "Nobody is consuming it. " + finding.Why
		finding.Remedy = "Start its consumer, or drop it if it is no longer used."
	}
	return []api.Finding{finding}
}

func (c Consumer) expiring() []api.Finding {
	e := c.Expiry
	if c.Lag == 0 || e.Used < nearExpiry {
		return nil
	}
	left := max(1-e.Used, 0)
	why := fmt.Sprintf("Its Feed keeps records for %s, and one that is waiting expires in %s.",
		duration(e.Age), duration(time.Duration(left*float64(e.Age))))
	if e.Bytes > 0 {
		why = fmt.Sprintf("Its Feed keeps %s, and a record that is waiting expires after %s more.",
			humanize.IBytes(e.Bytes), humanize.IBytes(uint64(left*float64(e.Bytes))))
	}
	return []api.Finding{{
		Code: api.FoundConsumerExpiring, Condition: api.Degraded,
		What:   fmt.Sprintf("%s is about to miss records", c.title()),
		Why:    why + " " + c.waiting(),
		Doing:  "Expiry does not wait. Delivery will go on from the earliest record that is kept, and report a gap.",
		Remedy: "Have the consumer catch up, or keep records for longer with `wwctl history set`.",
	}}
}

func (c Consumer) gap() []api.Finding {
	if c.Gap == nil {
		return nil
	}
	return []api.Finding{{
		Code: api.FoundConsumerGap, Condition: api.Healthy,
		What: fmt.Sprintf("%s has missed records", c.title()),
		Why: fmt.Sprintf("Those ingested up to %s expired before they were acknowledged.",
			c.Gap.Through.Time().Format(time.RFC3339)),
		Doing: "Delivery goes on from the earliest record that is kept.",
		Remedy: "If they mattered, write them again from their source, " +
			"and keep records for longer with `wwctl history set`.",
	}}
}

func (c Consumer) quarantine() []api.Finding {
	if c.Quarantined == 0 {
		return nil
	}
	finding := api.Finding{
		Code: api.FoundQuarantine, Condition: api.Healthy,
		What:   fmt.Sprintf("%s has %s in quarantine", c.title(), count(c.Quarantined, "record", "records")),
		Why:    "They used up their delivery attempts, or a member set them aside.",
		Doing:  "They stay there until you redeliver or discard them.",
		Remedy: fmt.Sprintf("Look at them with `wwctl quarantine read %s`.", c.Name),
	}
	if c.Quarantined >= api.MaxQuarantined {
		finding.Condition = api.Degraded
		finding.Doing = "The quarantine is full, so further records that fail are retried for ever."
	}
	return []api.Finding{finding}
}

// consumerStandings lists a Pipe in place of its Subscription.
func consumerStandings(f Facts) (standings []api.ConsumerStanding, lag uint64) {
	standings = []api.ConsumerStanding{}
	waited := map[string]time.Duration{}
	for _, c := range f.Consumers {
		switch {
		case c.Unknown != nil:
		case c.Piped:
			waited[c.Name] = c.Waited
		default:
			standings = append(standings, api.ConsumerStanding{
				Kind: c.Kind, Name: c.Name, Lag: c.Lag, WaitedMillis: c.Waited.Milliseconds(), State: c.state(),
			})
		}
	}
	for _, p := range f.Pipes {
		if p.Lag != nil {
			standings = append(standings, api.ConsumerStanding{
				Kind: api.KindPipe, Name: p.Name, Lag: *p.Lag,
				WaitedMillis: waited[p.Subscription].Milliseconds(), State: string(p.State),
			})
		}
	}
	for _, s := range standings {
		lag += s.Lag
	}
	slices.SortFunc(standings, func(a, b api.ConsumerStanding) int {
		return cmp.Or(cmp.Compare(b.Lag, a.Lag), cmp.Compare(a.Name, b.Name))
	})
	return standings[:min(len(standings), maxConsumers)], lag
}

func (c Consumer) state() string {
	switch {
	case c.Kind == api.KindSubscription:
		return count(c.Members, "member", "members")
	case c.Members > 0:
		return "open"
	}
	return "closed"
}
