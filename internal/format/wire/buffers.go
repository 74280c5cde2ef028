package wire

import (
	"math/bits"
	"sync"
)

// buffers keeps the memory of finished batches for later ones. Pool n holds buffers of at least
// 2^n bytes. Batches beyond 1 MiB are rare, and left to the collector.
var buffers [21]sync.Pool

// Borrow gives an empty buffer with room for so many bytes. It need not be returned.
func Borrow(bytes int) []byte {
	if class := classOf(bytes); class < len(buffers) {
		if buffer, ok := buffers[class].Get().(*[]byte); ok {
			return *buffer
		}
	}
	return make([]byte, 0, Room(bytes))
}

// Room is the memory that Borrow takes for so many bytes.
func Room(bytes int) int {
	if class := classOf(bytes); class < len(buffers) {
		return 1 << class
	}
	return bytes
}

func classOf(bytes int) int { return bits.Len(uint(bytes - 1)) }

// Return takes memory to which nothing refers any more.
func Return(buffer []byte) {
	if class := bits.Len(uint(cap(buffer))) - 1; class >= 0 && class < len(buffers) {
		buffers[class].Put(new(buffer[:0]))
	}
}
