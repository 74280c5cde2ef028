package engine

import (
	"time"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

// Time is that of the last thing that happened to the rows: a record, an expiry or an alteration.
func (h Head) Time() order.Stamp { return max(h.Position.Stamp, h.Clock) }

// lifetime is zero unless rows expire. That begins once all have their entry under namedAge.
func (s *State) lifetime() time.Duration {
	if s.Rework != nil && s.Rework.From.Expire == 0 {
		return 0
	}
	return s.shape().Expire
}

// NextExpiry is a time before which no row expires, or zero if none will.
func (s *State) NextExpiry() order.Stamp {
	if s.Oldest == 0 || s.lifetime() == 0 {
		return 0
	}
	return s.Oldest.Add(s.lifetime())
}

// AsOf has reads pass over the rows that have expired by a time, though the State has yet to delete them.
func (s *State) AsOf(now order.Stamp) { s.readAt = now }

// hidesRows reports whether shows may be false of a row that is there.
func (s *State) hidesRows() bool { return s.NextExpiry() != 0 && s.NextExpiry() <= s.readAt }

// shows reports whether a read may have the row.
func (s *State) shows(r row) bool {
	return r.present() && (!s.hidesRows() || r.stamp.Add(s.lifetime()) > s.readAt)
}

// expire deletes some of the rows whose time is up, oldest first.
func (s *State) expire(through order.Stamp) error {
	lifetime := s.lifetime()
	var stamps []order.Stamp
	var keys [][]byte
	isDue := func(stamp order.Stamp) bool { return stamp.Add(lifetime) <= through }
	err := s.scanEntries(namedAge, scalar.Span{From: ageTuple(s.Oldest)}, func(tuple scalar.Tuple, key []byte) bool {
		stamps, keys = append(stamps, stampOf(tuple)), append(keys, key)
		return len(keys) <= stepRows && isDue(stampOf(tuple))
	})
	if err != nil {
		return err
	}
	spent := 0
	for i, stamp := range stamps {
		if i == stepRows || spent >= stepBytes || !isDue(stamp) {
			s.Oldest = stamp
			return nil
		}
		s.Clock = max(s.Clock, stamp.Add(lifetime))
		size, err := s.removeUnasked(keys[i])
		if err != nil {
			return err
		}
		spent += size
	}
	s.Oldest = 0
	return nil
}
