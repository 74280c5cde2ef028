package catalog

import (
	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func (s *State) putWriter(w Writer) {
	s.touch(&w.Meta)
	s.Writers = s.Writers.with(w)
}

func (s *State) createWriter(p Proposal, c api.CreateWriter) (Effect, error) {
	// SDKs declare their Writer on every start and swallow "exists". If they did
	// so here, they would go on to write to the wrong Feed.
	if holder, ok := s.Writers.Named(c.Name); ok {
		if bound, _ := s.Feeds.Get(holder.Parent); bound.Name != c.Feed {
			return Effect{}, notAllowed("Writer %s is bound to another Feed", c.Name).
				WithRemedy("choose another name, or run DROP WRITER %s first", c.Name)
		}
	}
	if err := checkFree(s.Writers, c.Name); err != nil {
		return Effect{}, err
	}
	feed, err := s.Feed(c.Feed)
	if err != nil {
		return Effect{}, err
	}
	writer := Writer{Meta: p.newRow(c.Name, feed.ID), NextSequence: 1}
	s.putWriter(writer)
	return Effect{Result: NewResult("CREATE WRITER", writer.View(), "created Writer %s to %s", c.Name, c.Feed)}, nil
}

func (s *State) openSession(c api.OpenWriterSession) (Effect, error) {
	writer, err := s.Writer(c.Writer)
	if err != nil {
		return Effect{}, err
	}
	fences := writer.Epoch > 0
	writer.Epoch, writer.InSession, writer.NextSequence = writer.Epoch+1, true, 1
	s.putWriter(writer)
	effect := Effect{Result: NewResult("OPEN WRITER SESSION", writer.View(), "opened session %d of Writer %s", writer.Epoch, c.Writer)}
	if fences {
		effect.Fence = writer.fence()
	}
	return effect, nil
}

func (s *State) revokeSession(c api.RevokeWriterSession) (Effect, error) {
	writer, err := s.session(c.Writer, order.Epoch(c.SessionEpoch))
	if err != nil {
		return Effect{}, err
	}
	writer.InSession = false
	s.putWriter(writer)
	return Effect{
		Result: NewResult("REVOKE WRITER SESSION", writer.View(), "revoked session %d of Writer %s", writer.Epoch, c.Writer),
		Fence:  writer.fence(),
	}, nil
}

func (s *State) allocateSequence(c api.AllocateWriterSequence) (Effect, error) {
	writer, err := s.session(c.Writer, order.Epoch(c.SessionEpoch))
	if err != nil {
		return Effect{}, err
	}
	allocated := api.WriterSequence{WriterID: writer.ID, FeedID: writer.Parent, SessionEpoch: c.SessionEpoch, Sequence: writer.NextSequence}
	writer.NextSequence++
	s.putWriter(writer)
	return Effect{Result: NewResult("ALLOCATE WRITER SEQUENCE", allocated, "allocated sequence %d", allocated.Sequence)}, nil
}

func (s *State) dropWriter(name string) (Effect, error) {
	writer, err := s.Writer(name)
	if err != nil {
		return Effect{}, err
	}
	writer.Dropped, writer.InSession = true, false
	s.putWriter(writer)
	effect := Effect{Result: NewResult("DROP", writer.View(), "dropped Writer %s", name)}
	if writer.Epoch > 0 {
		effect.Fence = writer.fence()
	}
	return effect, nil
}

// session finds a Writer whose open session has exactly the epoch.
func (s State) session(name string, epoch order.Epoch) (Writer, error) {
	writer, err := s.Writer(name)
	if err == nil && (!writer.InSession || writer.Epoch != epoch) {
		err = notAllowed("Writer %s has no open session at epoch %d", name, epoch).WithRemedy("see its session with DESCRIBE WRITER %s", name)
	}
	return writer, err
}

func (w Writer) fence() *Fence { return &Fence{Feed: w.Parent, Writer: w.ID, Floor: w.Floor()} }
