package importer

import "github.com/whitewater-go/whitewater/pkg/api"

// step is the place of one mutation in an import. It travels as the mutation's Step, of which the store keeps the last.
// With the file, that is enough to make the same mutation again, and so to learn what became of it.
type step struct {
	// row is the number of the first row that is neither written nor rejected.
	row int64
	// tries halve the mutation, which is how a row that the store refuses is found.
	tries int
	// refused counts such rows before this one.
	refused int64
}

const (
	triesBits, refusedBits = 6, 22
	maxTries, maxRefused   = 1<<triesBits - 1, 1<<refusedBits - 1
	// triesForOne leave a mutation of one row.
	triesForOne = 9
)

// number rises with row, and then with tries.
func (s step) number() uint64 {
	return uint64(s.row)<<(triesBits+refusedBits) | uint64(s.tries)<<refusedBits | uint64(s.refused)
}

func stepNumbered(n uint64) step {
	return step{
		row:     int64(n >> (triesBits + refusedBits)),
		tries:   int(n >> refusedBits & maxTries),
		refused: int64(n & maxRefused),
	}
}

// rows is the most that the mutation may have.
func (s step) rows() int { return max(api.MaxRows>>s.tries, 1) }

// after is the step that follows a row. Its mutation may be twice as large.
func (s step) after(row int64) step {
	return step{row: row + 1, tries: max(min(s.tries, triesForOne)-1, 0), refused: s.refused}
}
