package diagnose

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func pipeFindings(f Facts) (found []api.Finding) {
	if f.Live == nil {
		return nil // workers are asked over control's bus, so their silence says nothing
	}
	for _, p := range f.Pipes {
		note := func(finding api.Finding) {
			finding.Kind, finding.Name = api.KindPipe, p.Name
			found = append(found, finding)
		}
		waiting := "Its input waits, and none is skipped."
		if p.Lag != nil && *p.Lag > 0 {
			waiting = count(*p.Lag, "record waits", "records wait") + " for it, and none is skipped."
		}
		switch {
		case p.Stage == api.PipePaused:
			note(api.Finding{
				Code: api.FoundPipePaused, Condition: api.Healthy,
				What: fmt.Sprintf("Pipe %s is paused", p.Name), Why: "Someone ran PAUSE PIPE.", Doing: waiting,
				Remedy: fmt.Sprintf("Run `wwctl pipe resume %s` when it should go on.", p.Name),
			})
		case p.State == api.PipeBlocked:
			note(api.Finding{
				Code: api.FoundPipeBlocked, Condition: api.Degraded,
				What: fmt.Sprintf("Pipe %s is blocked", p.Name), Why: sentence(p.Problem),
				Doing: waiting + " It keeps trying, and goes on by itself once the cause is mended.",
				Remedy: fmt.Sprintf("Mend the cause, or define the Pipe anew. "+
					"`wwctl pipe describe %s` shows what it reads and writes.", p.Name),
			})
		}
		if c := p.Counts; c != nil && c.Rejected+c.RejectedResults > 0 {
			note(rejectsFinding(p, *c))
		}
	}
	return found
}

// rejectsFinding is Degraded for a Pipe that has had no use of most of its input, or has results that it cannot write.
func rejectsFinding(p api.Pipe, c api.PipeCounts) api.Finding {
	finding := api.Finding{
		Code: api.FoundPipeSkipping, Condition: api.Healthy,
		What: fmt.Sprintf("Pipe %s has rejected %s of %s",
			p.Name, humanize.Comma(int64(c.Rejected)), count(c.Consumed, "record", "records")),
		Why:    sentence("they were late, could not be read, or were refused. The latest: " + c.LastSkip),
		Doing:  "It goes on. None of them is left in a rejects Feed.",
		Remedy: "Write them to the source again, or compute its history with a new Pipe.",
	}
	if c.RejectedResults > 0 {
		finding.What += ", and " + count(c.RejectedResults, "result", "results")
	}
	if c.Rejected > c.Consumed/2 || c.RejectedResults > 0 && c.Retryable > 0 {
		finding.Condition = api.Degraded
	}
	if c.Retryable > 0 {
		finding.Doing = fmt.Sprintf("It goes on, and keeps %s in Feed %s.",
			count(c.Retryable, "reject", "rejects"), p.RejectsFeed)
		finding.Remedy = fmt.Sprintf("See why with `wwctl pipe rejects %s`. Mend the cause, "+
			"perhaps with CREATE OR REPLACE PIPE, and run `wwctl pipe retry %[1]s`.", p.Name)
	}
	return finding
}
