package catalog

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Meta is what every row has. A dropped row stays for a while as a tombstone,
// so that mirrors hear of it. After that, State.IsDropped still knows its id.
type Meta struct {
	ID uuid.UUID `json:"id"`
	// Parent is what Table.Under finds the row by, such as a Feed's Domain, or a
	// Writer's or a range's Feed.
	Parent    uuid.UUID `json:"parent,omitzero"`
	Name      string    `json:"name,omitempty"`
	Dropped   bool      `json:"dropped,omitempty"`
	CreatedAt int64     `json:"created_at_ns"`
	Change    Change    `json:"change"`
}

func (m Meta) meta() Meta { return m }

func (m *Meta) self() *Meta { return m }

// metaOf reaches the Meta that a row embeds, in order to change it.
func metaOf[R Row](row *R) *Meta { return any(row).(interface{ self() *Meta }).self() }

func (m Meta) resource() api.Resource {
	status := api.Active
	if m.Dropped {
		status = api.Dropped
	}
	return api.Resource{Name: m.Name, Status: status, CreatedAt: m.CreatedAt}
}

// Notes are what people have written about a Domain or a Feed.
type Notes struct {
	Comment    string         `json:"comment,omitempty"`
	Properties api.Properties `json:"properties,omitempty"`
}

func (n *Notes) alter(c api.Alter) error {
	n.Comment, n.Properties = c.Applied(n.Comment, n.Properties)
	return api.CheckNotes(n.Comment, n.Properties)
}
