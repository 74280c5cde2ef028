package segment

import (
	"iter"

	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// Extent is where one value lies, and its checksum.
type Extent struct {
	Segment        ID
	Offset, Length uint32
	Checksum       uint32
}

// Append encodes the Extent.
func (x Extent) Append(e wire.Encoder) wire.Encoder {
	return e.Uvarint(uint64(x.Segment)).U32(x.Offset).U32(x.Length).U32(x.Checksum)
}

// DecodeExtent takes what Append wrote.
func DecodeExtent(d *wire.Decoder) Extent {
	return Extent{Segment: ID(d.Uvarint()), Offset: d.U32(), Length: d.U32(), Checksum: d.U32()}
}

func (x Extent) follows(other Extent) bool {
	return x.Segment == other.Segment && x.Offset == other.Offset+other.Length
}

// runs joins the extents that follow one another.
func runs(extents []Extent) iter.Seq[Extent] {
	return func(yield func(Extent) bool) {
		for len(extents) > 0 {
			run := extents[0]
			extents = extents[1:]
			for len(extents) > 0 && extents[0].follows(run) {
				run.Length += extents[0].Length
				extents = extents[1:]
			}
			if !yield(run) {
				return
			}
		}
	}
}
