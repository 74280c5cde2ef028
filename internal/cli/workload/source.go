package workload

import (
	cryptorand "crypto/rand"
	"math/rand/v2"
	"strconv"
)

const (
	// Keys is how many different keys a workload uses.
	Keys = 10_000
	// poolBytes is more than any compressor's window, so payloads cut from it do not shrink.
	poolBytes = 32 << 20
)

// Source deals out keys and incompressible payloads. It belongs to one goroutine.
type Source struct {
	size      int
	pool      []byte
	keys      [][]byte
	at, dealt int
}

// NewSource makes payloads of size bytes.
func NewSource(size int) *Source {
	s := &Source{size: size, pool: make([]byte, poolBytes+size)}
	var seed [32]byte
	_, _ = cryptorand.Read(seed[:])           // never fails
	_, _ = rand.NewChaCha8(seed).Read(s.pool) // nor does this
	for i := range Keys {
		s.keys = append(s.keys, strconv.AppendInt([]byte("key-"), int64(i), 10))
	}
	return s
}

// Next returns the next record, which must not be changed.
func (s *Source) Next() (key, payload []byte) {
	s.at = (s.at + s.size) % poolBytes
	s.dealt++
	return s.keys[s.dealt%Keys], s.pool[s.at : s.at+s.size]
}

// Split returns Sources for so many goroutines. They share s's memory, and begin far apart in it.
func (s *Source) Split(ways int) []*Source {
	parts := make([]*Source, ways)
	for i := range parts {
		parts[i] = &Source{size: s.size, pool: s.pool, keys: s.keys, at: poolBytes / ways * i, dealt: Keys / ways * i}
	}
	return parts
}
