package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// RunningWorkers names the pipes workers that are running.
type RunningWorkers struct {
	Workers []string `json:"workers"`
}

// loads counts each running worker's Pipes.
type loads map[string]int

func (s State) loads(workers []string) loads {
	l := loads{}
	for _, worker := range workers {
		l[worker] = 0
	}
	for p := range s.Pipes.All() {
		if _, running := l[p.Worker]; running {
			l[p.Worker]++
		}
	}
	return l
}

func (l loads) lightest() string {
	return slices.MinFunc(slices.Collect(maps.Keys(l)), func(a, b string) int {
		return cmp.Or(cmp.Compare(l[a], l[b]), cmp.Compare(a, b))
	})
}

// AssignPipes returns the State in which every Pipe is leased to a running worker. If they all were,
// it moves at most one towards an even load. With no worker running it changes nothing.
func AssignPipes(s State, running RunningWorkers) State {
	if len(running.Workers) == 0 {
		return s
	}
	before := s.Change
	l := s.loads(running.Workers)
	for p := range s.Pipes.All() {
		if _, runs := l[p.Worker]; !runs {
			worker := l.lightest()
			s.lease(p, worker, false)
			l[worker]++
		}
	}
	lightest := l.lightest()
	for p := range s.Pipes.All() {
		if s.Change == before && !p.Placed && l[p.Worker] > l[lightest]+1 {
			s.lease(p, lightest, false)
		}
	}
	if s.Change != before {
		s.Revision++
	}
	return s
}

func (s *State) lease(p Pipe, worker string, placed bool) Pipe {
	p.Worker = worker
	p.Epoch++
	p.Placed = placed
	put(s, &s.Pipes, p)
	return p
}

func (s *State) movePipe(proposal Proposal, c api.MovePipe) (Effect, error) {
	p, err := s.Pipe(c.Pipe)
	switch {
	case err != nil:
		return Effect{}, err
	case c.ExpectedEpoch != nil && *c.ExpectedEpoch != p.Epoch:
		return Effect{}, api.Disallow("the lease of Pipe %s is at epoch %d, not %d", c.Pipe, p.Epoch, *c.ExpectedEpoch).
			WithRemedy("see where it is with SHOW PIPES")
	case !slices.Contains(proposal.Workers, c.NewOwner):
		choices := cmp.Or(strings.Join(proposal.Workers, ", "), "there is none")
		return Effect{}, api.Disallow("no pipes worker named %.64q is running", c.NewOwner).
			WithRemedy("start it, or choose one that is: %s", choices)
	}
	p = s.lease(p, c.NewOwner, true)
	lease := api.PipeLease{PipeID: p.ID, Owner: p.Worker, Epoch: p.Epoch}
	return done("MOVE PIPE COMPUTE LEASE", lease, "leased Pipe %s to %s", c.Pipe, p.Worker)
}
