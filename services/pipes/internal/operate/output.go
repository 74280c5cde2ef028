package operate

import (
	"fmt"
	"maps"

	"github.com/whitewater-go/whitewater/internal/value/expr"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// output writes a record to the output Feed, as KEY, DELETE WHEN, SELECT and METADATA make it.
type output struct{ rules expr.Rules }

func (o output) Take(s *Step, r *Record) error {
	out, err := o.content(r)
	if err != nil {
		return err
	}
	return s.write(journal.Output, out)
}

func (o output) content(r *Record) (out api.Content, err error) {
	out.EventTime = &r.Event
	if out.Key, err = o.rules.Key(&r.Scope); err != nil {
		if r.Tombstone {
			return out, fmt.Errorf("%w; so this tombstone has deleted nothing", err)
		}
		return out, err
	}
	deletes := r.Tombstone
	if !deletes {
		if deletes, err = o.rules.Deletes(&r.Scope); err != nil {
			return out, err
		}
	}
	if deletes {
		out.Payload, out.Metadata = o.tombstone(r)
		return out, nil
	}
	if out.Payload, err = o.rules.Payload(&r.Scope); err != nil {
		return out, err
	}
	if out.Metadata, err = o.metadata(r); err != nil {
		return out, err
	}
	return out, nil
}

// metadata lays METADATA over the entries that a lookup has added, so that it can remove those too.
func (o output) metadata(r *Record) (map[string][]byte, error) {
	own := r.Metadata
	r.Metadata = r.Marked
	metadata, err := o.rules.Metadata(&r.Scope)
	r.Metadata = own
	return metadata, err
}

// tombstone is what SELECT and METADATA can make of a record that deletes. A table may need its primary key from the
// payload. If SELECT fails the payload is left out, since it may hold what SELECT is there to hide.
func (o output) tombstone(r *Record) (payload []byte, metadata map[string][]byte) {
	if len(r.Payload) > 0 {
		payload, _ = o.rules.Payload(&r.Scope)
	}
	given, err := o.metadata(r)
	if err != nil {
		given = r.Marked
	}
	metadata = map[string][]byte{}
	maps.Copy(metadata, given)
	metadata[api.Tombstone] = yes
	return payload, metadata
}
