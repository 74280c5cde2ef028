package wcl

import "github.com/whitewater-go/whitewater/pkg/api"

const joinSyntax = "[DEDUPLICATE BY field WITHIN duration] [JOIN FEED name ON field = field WITHIN duration]"

func (d *pipeDraft) joinClauses() []clause {
	return []clause{{"DEDUPLICATE", d.deduplicate}, {"JOIN", d.join}}
}

func (d *pipeDraft) deduplicate() {
	d.expect("BY")
	by := d.field()
	d.expect("WITHIN")
	d.Operation.Deduplicate = &api.Deduplication{By: by, Within: d.duration()}
}

func (d *pipeDraft) join() {
	j := &api.Join{}
	d.expect("FEED")
	d.JoinFeed = d.name(feed)
	d.expect("ON")
	j.Left = d.field()
	d.expect("=")
	j.Right = d.field()
	d.expect("WITHIN")
	j.Within = d.duration()
	j.OnMiss = d.missPolicy()
	d.Operation.Join = j
}
