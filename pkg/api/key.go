package api

import (
	"cmp"
	"encoding/hex"

	"github.com/google/uuid"
	"github.com/zeebo/blake3"
)

// ListKeys shows a KeySummary for each API key, revoked ones too.
const ListKeys Listing = "api_keys"

// KeyDigest is all that a Riverbed keeps of a secret: its BLAKE3-256, in hex.
func KeyDigest(secret string) string {
	digest := blake3.Sum256([]byte(secret))
	return hex.EncodeToString(digest[:])
}

// Key is an issued API key. Its Status is Dropped once it is revoked.
type Key struct {
	ID uuid.UUID `json:"key_id"`
	Resource
	Digest    string    `json:"digest"`
	RoleID    uuid.UUID `json:"role_id"`
	ExpiresAt *int64    `json:"expires_at_ns"`
	RevokedAt *int64    `json:"revoked_at_ns"`
	// Unheard is set by the Go client's RevokeKey, from its Result.
	Unheard []string `json:"unheard_gateways,omitempty"`
}

// KeySummary is a row of SHOW API KEYS.
type KeySummary struct {
	ID uuid.UUID `json:"key_id"`
	Resource
	Role         string `json:"role"`
	DigestPrefix string `json:"digest_prefix"`
	ExpiresAt    *int64 `json:"expires_at_ns"`
	RevokedAt    *int64 `json:"revoked_at_ns"`
}

// IssueKey is ISSUE API KEY. The caller makes the secret and sends only its
// KeyDigest. It answers with a Key.
type IssueKey struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
	Role   string `json:"role"`
	// ExpiresAt, if set, is in nanoseconds since 1970, and must lie ahead.
	ExpiresAt *int64 `json:"expires_at_ns,omitempty"`
}

// Tag implements Command.
func (IssueKey) Tag() string { return "issue_api_key" }

// Validate implements Command.
func (c IssueKey) Validate() error {
	// The refusal does not quote the digest, which may be the secret, sent by mistake.
	if digest, err := hex.DecodeString(c.Digest); err != nil || len(digest) != 32 {
		return Disallow("the digest is not 64 hex digits").
			WithRemedy("send the secret's BLAKE3-256, or let wwctl key issue make both")
	}
	return cmp.Or(CheckName(c.Name), CheckName(c.Role))
}

// RevokeKey is REVOKE API KEY. It answers with the Key.
type RevokeKey struct {
	Name string `json:"name"`
}

// Tag implements Command.
func (RevokeKey) Tag() string { return "revoke_api_key" }

// Validate implements Command.
func (c RevokeKey) Validate() error { return CheckName(c.Name) }
