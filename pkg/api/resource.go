package api

import "cmp"

// Kind names a kind of resource in DESCRIBE, RENAME and DROP.
type Kind string

// Listing names what SHOW lists.
type Listing string

// Status says whether a resource is in use.
type Status string

// The statuses of a resource.
const (
	Active  Status = "active"
	Dropped Status = "dropped"
)

// Resource holds what every catalog row shows.
type Resource struct {
	Name      string `json:"name"`
	Status    Status `json:"status"`
	CreatedAt int64  `json:"created_at_ns"`
}

// Describe is DESCRIBE. It answers with the row.
type Describe struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// Tag implements Command.
func (Describe) Tag() string { return "describe" }

// Validate implements Command.
func (c Describe) Validate() error { return CheckName(c.Name) }

// Show is SHOW. It answers with an array of the rows that the key may read.
type Show struct {
	Kind Listing `json:"kind"`
	// Limit, unless zero, bounds the page. Result.Next is set if more rows follow.
	Limit uint64 `json:"limit,omitempty"`
	// After is the Result.Next of the page before, which for resources is a name.
	After string `json:"after,omitempty"`
}

// Tag implements Command.
func (Show) Tag() string { return "show" }

// Validate implements Command.
func (c Show) Validate() error {
	if c.Kind == "" {
		return Errorf(InvalidRequest, "show has no kind").WithRemedy("name one, such as %s", ListFeeds)
	}
	return nil
}

// Rename is RENAME. It changes only the name, and answers with the row.
type Rename struct {
	Kind    Kind   `json:"kind"`
	Current string `json:"current"`
	New     string `json:"new"`
}

// Tag implements Command.
func (Rename) Tag() string { return "rename" }

// Validate implements Command.
func (c Rename) Validate() error { return cmp.Or(CheckName(c.Current), CheckName(c.New)) }

// Drop is DROP. It answers with the row, marked dropped.
type Drop struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// IfExists answers null, instead of refusing, when there is nothing to drop.
	IfExists bool `json:"if_exists,omitempty"`
}

// Tag implements Command.
func (Drop) Tag() string { return "drop" }

// Validate implements Command.
func (c Drop) Validate() error { return CheckName(c.Name) }
