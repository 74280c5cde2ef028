package diagnose

import (
	"fmt"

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
		if c := p.Counts; c != nil && c.Unreadable+c.Refused > 0 {
			note(api.Finding{
				Code: api.FoundPipeSkipping, Condition: skipping(*c),
				What: fmt.Sprintf("Pipe %s has skipped %d of %s",
					p.Name, c.Unreadable+c.Refused, count(c.Consumed, "record", "records")),
				Why:    sentence("they could not be read, or were refused. The latest: " + c.LastSkip),
				Doing:  "It counts them and goes on. They are still in their Feed.",
				Remedy: "Mend the records at their source, or define the Pipe anew to fit them.",
			})
		}
	}
	return found
}

// skipping is Degraded for a Pipe that has had no use of most of its input.
func skipping(c api.PipeCounts) api.Condition {
	if c.Unreadable+c.Refused > c.Consumed/2 {
		return api.Degraded
	}
	return api.Healthy
}
