package rows

import (
	"context"
	"errors"

	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/rpc"
)

const (
	// answerCopies are held of an answer: as it came, decoded, and encoded again for whoever asked.
	answerCopies = 4
	// A read begins with room for leastRoom, and for up to spareRoom more if there is memory to spare.
	leastRoom = 16 << 10
	spareRoom = 2 << 20
)

// withRoom makes a read whose answer stays within memory that it has taken from ctx's Lease, which then keeps what
// the answer needs. If a node says that the answer is larger, withRoom makes that much room and reads again.
func withRoom[Answer any](
	ctx context.Context, spare int, size func(Answer) int, read func(room int) (Answer, error),
) (answer Answer, err error) {
	lease := memory.From(ctx).Part()
	if lease == nil {
		return read(0)
	}
	for room := leastRoom; ; {
		if err := lease.Take(ctx, answerCopies*room); err != nil {
			return answer, err
		}
		answer, err = read(room + lease.TakeSpare(answerCopies*spare)/answerCopies)
		lease.Shrink(answerCopies * size(answer))
		tooSmall, ok := errors.AsType[*rpc.RoomError](err)
		if !ok {
			return answer, err
		}
		room = tooSmall.Bytes + tooSmall.Bytes/8 // the rows may grow meanwhile
	}
}

func needsRoom(failure error) bool {
	return errors.As(failure, new(*rpc.RoomError))
}
