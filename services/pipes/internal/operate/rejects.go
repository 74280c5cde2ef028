package operate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
	"github.com/whitewater-go/whitewater/services/pipes/internal/totals"
)

const maxReasonChars = 500

// reject sends a record to the rejects Feed, as its source has it.
func (s *Step) reject(r *Record, reason error) {
	in := r.Input
	if r.rowIsRead && !errors.Is(reason, totals.ErrRepeated) {
		reason = withheld(reason)
	}
	content := in.content()
	content.EventTime = new(in.EventTime(in.At))
	s.counts().Rejected++
	s.addReject(content, in.Origin(), kindOf(reason), reason)
}

// activity matches the start of a reason that says only what was being done.
var activity = regexp.MustCompile(`^([A-Z ]+ failed|the output cannot be written)`)

// withheld is a reason without its details. They may quote a row, which whoever reads rejects need have no right to.
func withheld(reason error) error {
	kind := kindOf(reason)
	what := cmp.Or(activity.FindString(reason.Error()), "it is "+string(kind))
	return rejection{kind, errors.New(what + "; the details are withheld, since they may quote the row that it found")}
}

// addReject adds the reason to a record's metadata. A record that has no room for it follows a note that holds it.
func (s *Step) addReject(content api.Content, origin journal.Place, kind api.RejectKind, reason error) {
	cursor := origin.Cursor(origin.Feed)
	text := strings.ToValidUTF8(fmt.Sprintf("%.*s", maxReasonChars, reason), "?")
	marks := map[string][]byte{
		api.RejectReason: []byte(text), api.RejectCursor: []byte(cursor),
		api.RejectKindName: []byte(kind), api.RejectPipe: []byte(s.Pipe),
	}
	marked := content
	marked.Metadata = map[string][]byte{}
	maps.Copy(marked.Metadata, content.Metadata)
	unmark(marked.Metadata)
	hadMarks := len(marked.Metadata) < len(content.Metadata)
	maps.Copy(marked.Metadata, marks)
	if !hadMarks && batch.Check(marked) == nil {
		s.add(journal.Rejects, marked)
	} else {
		marks[api.RejectNote] = yes
		s.add(journal.Rejects, api.Content{Key: noteKey(content.Key), Metadata: marks, EventTime: content.EventTime})
		s.add(journal.Rejects, content)
	}
	c := s.counts()
	*counterOf(c, kind)++
	c.Retryable++
	c.LastSkip = fmt.Sprintf("%s: %s", cursor, text)
}

// noteKey is in the key window of a key, and so keeps its order with it. It is short, since the key may be most of
// what makes its record large.
func noteKey(key []byte) []byte {
	for n, window := 0, order.WindowOf(key); ; n++ {
		if short := fmt.Append(nil, "note-", n); order.WindowOf(short) == window {
			return short
		}
	}
}

var markNames = []string{api.RejectReason, api.RejectCursor, api.RejectKindName, api.RejectPipe, api.RejectNote}

func unmark(metadata map[string][]byte) {
	for _, name := range markNames {
		delete(metadata, name)
	}
}

func counterOf(c *api.PipeCounts, kind api.RejectKind) *uint64 {
	switch kind {
	case api.RejectLate:
		return &c.Late
	case api.RejectRefused:
		return &c.Refused
	case api.RejectResult:
		return &c.RejectedResults
	default:
		return &c.Unreadable
	}
}
