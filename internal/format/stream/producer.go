package stream

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

// A producer's id says what sort it is, so a range need not be told of a producer before its first batch.
// These are the UUID versions. Ids of any other belong to Pipes, or come from the first release.
const (
	namedVersion   = 5
	unnamedVersion = 7
)

// FirstEpoch is that of a name's first session, and of an unnamed producer's only one.
const FirstEpoch order.Epoch = 1

// NamedProducer is the id of the producer that has a name on a Feed.
func NamedProducer(feed uuid.UUID, name string) uuid.UUID { return uuid.NewSHA1(feed, []byte(name)) }

// The id of a Role's producer has a variant that NamedProducer never gives, and the Role's tag in its first bytes.
const (
	variantAt    = 8
	roleVariant  = 0xc0
	roleTagBytes = 6
)

func roleTag(role uuid.UUID) []byte {
	sum := uuid.NewSHA1(role, nil)
	return sum[:roleTagBytes]
}

// RoleProducer is the id of the producer that has a name on a Feed among the keys of one Role.
func RoleProducer(feed, role uuid.UUID, name string) uuid.UUID {
	id := NamedProducer(uuid.NewSHA1(feed, role[:]), name)
	copy(id[:], roleTag(role))
	id[variantAt] |= roleVariant
	return id
}

// IsOfAnyRole reports whether the id comes from RoleProducer.
func IsOfAnyRole(producer uuid.UUID) bool {
	return IsNamed(producer) && producer[variantAt]&roleVariant == roleVariant
}

// IsOfRole reports whether the id comes from RoleProducer for the given Role.
func IsOfRole(producer, role uuid.UUID) bool {
	return IsOfAnyRole(producer) && bytes.HasPrefix(producer[:], roleTag(role))
}

// IsNamed reports whether the id comes from NamedProducer or RoleProducer.
func IsNamed(producer uuid.UUID) bool { return producer.Version() == namedVersion }

// UnnamedProducer turns a random id into that of a producer which was opened at the given time.
func UnnamedProducer(random uuid.UUID, opened order.Stamp) uuid.UUID {
	millis := uint64(time.Duration(opened).Milliseconds())
	randomBits := binary.BigEndian.Uint64(random[:]) & 0xfff
	binary.BigEndian.PutUint64(random[:], millis<<16|unnamedVersion<<12|randomBits)
	return random
}

// OpenedAt is the time, to the millisecond, in an id from UnnamedProducer. Of any other id it reports false.
func OpenedAt(producer uuid.UUID) (order.Stamp, bool) {
	if producer.Version() != unnamedVersion {
		return 0, false
	}
	return order.Stamp(binary.BigEndian.Uint64(producer[:])>>16) * order.Stamp(time.Millisecond), true
}

// HomeWindow picks the range at which a producer is opened. UnnamedProducer does not change it.
func HomeWindow(producer uuid.UUID) order.Window { return order.Window(producer[len(producer)-1]) }
