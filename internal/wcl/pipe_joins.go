package wcl

import (
	"math"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const joinSyntax = "[DEDUPLICATE BY field WITHIN duration [LIMIT BYTES n]] " +
	"[JOIN FEED name [TIME field] ON field = field WITHIN duration [GRACE duration] [IDLE duration] [LIMIT BYTES n]]"

func (d *pipeDraft) joinClauses() []clause {
	return []clause{{"DEDUPLICATE", d.deduplicate}, {"JOIN", d.join}}
}

func (d *pipeDraft) deduplicate() {
	dedup := &api.Deduplication{}
	d.expect("BY")
	dedup.By = d.field()
	d.expect("WITHIN")
	dedup.Within = d.duration()
	if d.acceptPhrase("LIMIT", "BYTES") {
		dedup.ByteLimit = d.byteLimit()
	}
	d.Operation.Deduplicate = dedup
}

func (d *pipeDraft) join() {
	j := &api.Join{}
	d.Operation.Join = j
	d.expect("FEED")
	d.JoinFeed = d.name(feed)
	if d.accept("TIME") {
		j.TimeField = new(d.field())
	}
	d.expect("ON")
	j.Left = d.field()
	d.expect("=")
	j.Right = d.field()
	d.expect("WITHIN")
	j.Within = d.duration()
	for d.joinOption(j) {
	}
}

// joinOption takes one that has not been given yet, and reports whether there was one.
func (d *pipeDraft) joinOption(j *api.Join) bool {
	switch {
	case j.Grace == 0 && d.accept("GRACE"):
		j.Grace = d.duration()
	case j.Idle == 0 && d.accept("IDLE"):
		j.Idle = d.duration()
	case j.ByteLimit == 0 && d.acceptPhrase("LIMIT", "BYTES"):
		j.ByteLimit = d.byteLimit()
	case j.OnMiss == "":
		j.OnMiss = d.missPolicy()
		return j.OnMiss != ""
	default:
		return false
	}
	return true
}

func (d *pipeDraft) byteLimit() int64 { return int64(min(d.size(), math.MaxInt64)) }
