package api

import (
	"cmp"
	"maps"
	"slices"
)

// The limits of the notes on one Domain or Feed.
const (
	MaxCommentBytes = 1024
	MaxProperties   = 64
	// MaxPropertyBytes bounds all names and values together.
	MaxPropertyBytes = 4096
)

// Properties are free names and values. The Riverbed keeps them and never acts on them.
type Properties map[string]string

// CheckNotes refuses a comment or properties that pass their limits.
func CheckNotes(comment string, properties Properties) error {
	bytes := 0
	for name, value := range properties {
		bytes += len(name) + len(value)
	}
	if _, unnamed := properties[""]; unnamed {
		return Disallow("a property has no name").WithRemedy("give it one, as in owner = 'billing'")
	}
	if len(properties) > MaxProperties || bytes > MaxPropertyBytes {
		return Disallow("there would be %d properties of %d bytes", len(properties), bytes).
			WithRemedy("keep to %d properties, of %d bytes in all", MaxProperties, MaxPropertyBytes)
	}
	if len(comment) > MaxCommentBytes {
		return Disallow("the comment is %d bytes long", len(comment)).WithRemedy("keep it to %d", MaxCommentBytes)
	}
	return nil
}

// Alter is ALTER. It changes the comment and properties of a Domain or a Feed,
// and answers with the row.
type Alter struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// Comment, if set, replaces the comment. An empty one removes it.
	Comment *string    `json:"comment,omitempty"`
	Set     Properties `json:"set,omitempty"`
	Unset   []string   `json:"unset,omitempty"`
}

// Tag implements Command.
func (Alter) Tag() string { return "alter" }

// Validate implements Command.
func (c Alter) Validate() error {
	if !slices.Contains([]Kind{KindDomain, KindSpace, KindFeed}, c.Kind) {
		return Disallow("the kind %.64q has no comment or properties", c.Kind).WithRemedy("alter a domain or a feed")
	}
	if c.Comment == nil && len(c.Set)+len(c.Unset) == 0 {
		return Disallow("ALTER names nothing to change").WithRemedy("add COMMENT, SET or UNSET")
	}
	return cmp.Or(CheckName(c.Name), CheckNotes(c.Applied("", nil)))
}

// Applied returns a comment and properties as the command leaves them.
func (c Alter) Applied(comment string, properties Properties) (string, Properties) {
	if c.Comment != nil {
		comment = *c.Comment
	}
	altered := Properties{}
	maps.Copy(altered, properties)
	maps.Copy(altered, c.Set)
	for _, name := range c.Unset {
		delete(altered, name)
	}
	return comment, altered
}
