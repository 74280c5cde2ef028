package api

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/uuid"
)

// Subscriptions in DESCRIBE and SHOW.
const (
	KindSubscription  Kind    = "subscription"
	ListSubscriptions Listing = "subscriptions"
)

// MaxSubscribedFeeds bounds the Feeds of a Domain that has a Subscription to all of them.
const MaxSubscribedFeeds = 4096

// MaxDeliveryDelay is the longest that a Subscription may hold records back.
const MaxDeliveryDelay = 10 * 365 * 24 * time.Hour

// Subscription shares the records of a Feed, or of all a Domain's Feeds, among any
// number of members, and keeps each key's records in order.
type Subscription struct {
	ID       uuid.UUID `json:"subscription_id"`
	DomainID uuid.UUID `json:"space_id"`
	// One of these is set.
	FeedID         *uuid.UUID `json:"feed_id,omitempty"`
	SourceDomainID *uuid.UUID `json:"domain_id,omitempty"`
	Resource
	// Source is the present name of that Feed or Domain.
	Source        string         `json:"source"`
	Start         Start          `json:"start"`
	DeliveryDelay *time.Duration `json:"delivery_delay_ns"`
	Budget        *RetryBudget   `json:"exhausted_policy"`
	Stage         string         `json:"stage"`
	// MemberFeeds are given by DESCRIBE, for a Domain.
	MemberFeeds []MemberFeed `json:"member_feeds,omitzero"`
	Standing
	Members     int `json:"members"`
	Quarantined int `json:"quarantined"`
	// Owner is the Role that may use it. Without one, it is shared or has yet to be used.
	Owner string `json:"owner,omitempty"`
}

// MemberFeed is one Feed of a Subscription to a Domain.
type MemberFeed struct {
	FeedID uuid.UUID `json:"feed_id"`
	// State is "active", or "draining" once the Feed has moved to another Domain.
	State            string `json:"state"`
	Start            Start  `json:"start"`
	AttachedRevision uint64 `json:"attached_revision"`
}

// Disposition is what becomes of a record that has used up its attempts.
type Disposition string

const (
	// Quarantine sets the record aside, to be delivered again on request.
	Quarantine Disposition = "quarantine"
	// Skip passes over the record for good.
	Skip Disposition = "skip"
	// Hold is Quarantine, and keeps back the later records of its key too.
	Hold Disposition = "hold"
)

// RetryBudget bounds how often one record is delivered.
type RetryBudget struct {
	MaxAttempts uint64 `json:"max_delivery_attempts"`
	// Then defaults to Quarantine.
	Then Disposition `json:"disposition,omitempty"`
}

// CreateSubscription is CREATE SUBSCRIPTION. It answers with a Subscription.
type CreateSubscription struct {
	Name string `json:"name"`
	// Set one of Feed and Domain.
	Feed   string `json:"feed,omitempty"`
	Domain string `json:"domain,omitempty"`
	// Start is as of this command, however late the first member joins.
	Start Start `json:"start,omitzero"`
	// DeliveryDelay holds each record back until it is that old.
	DeliveryDelay *time.Duration `json:"delivery_delay_ns,omitempty"`
	// Without a Budget, a record is delivered until it is acknowledged.
	Budget      *RetryBudget `json:"exhausted_policy,omitempty"`
	IfNotExists bool         `json:"if_not_exists,omitempty"`
}

// Tag implements Command.
func (CreateSubscription) Tag() string { return "create_subscription" }

// Validate implements Command.
func (c CreateSubscription) Validate() error {
	switch {
	case CheckName(c.Name) != nil:
		return CheckName(c.Name)
	case (c.Feed == "") == (c.Domain == ""):
		return Disallow("a Subscription has one source").WithRemedy("name either a feed or a domain")
	case c.DeliveryDelay != nil && (*c.DeliveryDelay <= 0 || *c.DeliveryDelay > MaxDeliveryDelay):
		return Disallow("the delivery delay is %v", *c.DeliveryDelay).
			WithRemedy("make it above zero and at most ten years, or leave it out")
	case c.Budget != nil && c.Budget.MaxAttempts == 0:
		return Disallow("the budget allows no delivery attempt").WithRemedy("allow one or more, or leave it out")
	case c.Budget != nil && !slices.Contains([]Disposition{"", Quarantine, Skip, Hold}, c.Budget.Then):
		return Disallow("%.32q is not a disposition", c.Budget.Then).WithRemedy("use quarantine, skip or hold")
	}
	return cmp.Or(CheckName(c.Feed+c.Domain), c.Start.Validate())
}

// SeekSubscription is SEEK SUBSCRIPTION. It is refused while a lease lives, and
// answers with the Subscription.
type SeekSubscription struct {
	Name  string `json:"name"`
	Start Start  `json:"start"`
	// Feed moves just one Feed of a Domain.
	Feed string `json:"feed,omitempty"`
}

// Tag implements Command.
func (SeekSubscription) Tag() string { return "seek_subscription" }

// Validate implements Command.
func (c SeekSubscription) Validate() error { return cmp.Or(CheckName(c.Name), checkTarget(c.Start)) }
