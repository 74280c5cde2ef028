package catalog

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

func TestAnEpochThatHasEndedUnderANameNeverFitsItAgain(t *testing.T) {
	type session struct {
		name  string
		epoch uint64
	}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		d := newFixture(t, "CREATE DOMAIN shop; CREATE FEED shop.orders")
		// A Reader stands for all the epochs above its base.
		everOpen, open := map[session]bool{}, map[session]uuid.UUID{}
		for range 100 {
			a, b := random.IntN(3), random.IntN(3)
			statements := []string{
				fmt.Sprintf("CREATE WRITER w%d TO shop.orders", a), fmt.Sprintf("OPEN WRITER SESSION w%d", a),
				fmt.Sprintf("DROP WRITER w%d", a), fmt.Sprintf("RENAME WRITER w%d TO w%d", a, b),
				fmt.Sprintf("CREATE READER r%d FROM shop.orders", a),
				fmt.Sprintf("DROP READER r%d", a), fmt.Sprintf("RENAME READER r%d TO r%d", a, b),
			}
			_, _ = d.run(statements[random.IntN(len(statements))])

			now := map[session]uuid.UUID{}
			for w := range d.Writers.All() {
				if w.InSession {
					now[session{w.Name, uint64(w.Epoch)}] = w.ID
				}
			}
			for r := range d.Readers.All() {
				now[session{r.Name, r.EpochBase}] = r.ID
			}
			for s, id := range now {
				require.False(t, everOpen[s] && open[s] != id, "seed %d: %v fits again", seed, s)
				everOpen[s] = true
			}
			open = now
		}
	}
}

func TestARenameToANewNameKeepsTheSession(t *testing.T) {
	d := newFixture(t, `CREATE DOMAIN shop; CREATE FEED shop.orders; CREATE WRITER w TO shop.orders;
		OPEN WRITER SESSION w; CREATE READER r FROM shop.orders; RENAME WRITER w TO v; RENAME READER r TO q`)
	writer, _ := d.Writer("v")
	reader, _ := d.Reader("q")
	require.EqualValues(t, 1, writer.Floor())
	require.Zero(t, reader.EpochBase)
}
