package api

import (
	"cmp"

	"github.com/google/uuid"
)

// Domains in DESCRIBE and SHOW. Space is the older word for Domain.
const (
	KindDomain  Kind    = "domain"
	KindSpace   Kind    = "space"
	ListDomains Listing = "domains"
	ListSpaces  Listing = "spaces"
)

// Domain owns the Feeds whose names begin with its own.
type Domain struct {
	ID uuid.UUID `json:"space_id"`
	Resource
	Schema     *Schema    `json:"schema"`
	Comment    string     `json:"comment,omitempty"`
	Properties Properties `json:"properties,omitempty"`
	// HistoryPolicy is nil unless one is set on the Domain.
	HistoryPolicy *HistoryPolicy `json:"history_policy"`
	// Quota is nil unless one is set. Only DESCRIBE gives the QuotaUse that goes with it.
	Quota    *Quota    `json:"quota,omitempty"`
	QuotaUse *QuotaUse `json:"quota_use,omitempty"`
}

// CreateDomain is CREATE DOMAIN. It answers with a Domain.
type CreateDomain struct {
	Name string `json:"name"`
	// IfNotExists answers with the Domain as it is, instead of refusing, when the name is taken.
	IfNotExists bool       `json:"if_not_exists,omitempty"`
	Comment     string     `json:"comment,omitempty"`
	Properties  Properties `json:"properties,omitempty"`
}

// Tag implements Command.
func (CreateDomain) Tag() string { return "create_domain" }

// Validate implements Command.
func (c CreateDomain) Validate() error {
	return cmp.Or(CheckName(c.Name), CheckNotes(c.Comment, c.Properties))
}

// CreateSpace is CREATE SPACE, the older spelling of CreateDomain.
type CreateSpace CreateDomain

// Tag implements Command.
func (CreateSpace) Tag() string { return "create_space" }

// Validate implements Command.
func (c CreateSpace) Validate() error { return CreateDomain(c).Validate() }
