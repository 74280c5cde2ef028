package order

import (
	"encoding/base64"
	"errors"
	"iter"
	"math/bits"
)

// WindowSet is any set of key windows. The zero WindowSet is empty.
type WindowSet [Windows / 8]byte

// Add puts a window in the set.
func (s *WindowSet) Add(w Window) { s[w/8] |= 1 << (w % 8) }

// Has reports whether the window is in the set.
func (s WindowSet) Has(w Window) bool { return s[w/8]&(1<<(w%8)) != 0 }

// Len counts the windows.
func (s WindowSet) Len() (n int) {
	for _, b := range s {
		n += bits.OnesCount8(b)
	}
	return n
}

// All yields the windows in order.
func (s WindowSet) All() iter.Seq[Window] {
	return func(yield func(Window) bool) {
		for w := range Windows {
			if s.Has(Window(w)) && !yield(Window(w)) {
				return
			}
		}
	}
}

// With is the union of two sets.
func (s WindowSet) With(other WindowSet) WindowSet {
	for i := range s {
		s[i] |= other[i]
	}
	return s
}

// Without is what is left of the set when the other's windows are taken out.
func (s WindowSet) Without(other WindowSet) WindowSet {
	for i := range s {
		s[i] &^= other[i]
	}
	return s
}

// EveryWindow is the set of all windows.
func EveryWindow() (s WindowSet) {
	for i := range s {
		s[i] = 0xff
	}
	return s
}

// MarshalText writes the set's bits in base64.
func (s WindowSet) MarshalText() ([]byte, error) {
	return base64.RawURLEncoding.AppendEncode(nil, s[:]), nil
}

// UnmarshalText reads what MarshalText wrote.
func (s *WindowSet) UnmarshalText(text []byte) error {
	raw, err := base64.RawURLEncoding.AppendDecode(nil, text)
	if err != nil || len(raw) != len(s) {
		return errors.New("the text is not a set of key windows")
	}
	*s = WindowSet(raw)
	return nil
}
