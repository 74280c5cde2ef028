// Package importer writes the rows of a file to a Feed or a StateStore, exactly once.
//
// The whole file is read before anything is written. So a column's type depends on all of its values, and a bad row
// stops an import that has not begun. That reading also gives the import its id: a hash of the file's bytes and of all
// that decides what its rows become. The Riverbed remembers how far each id has come, so nothing is kept here, and an
// import that would write other records is never taken for an earlier one.
package importer

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/blake3"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/internal/files/tabular/cell"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Target is where an import writes: a *Feed or a *Store.
type Target interface {
	// accept refuses Options that make no sense here. It gives the columns that rows must have, if there are any.
	accept(Options) (*api.RowSchema, error)
	// identity is what an import's id has of the Target.
	identity() string
	// mayRefuse reports whether check may refuse a Record of an ordinary size.
	mayRefuse() bool
	// check says why the Riverbed would refuse a Record.
	check(*Import, *Record) error
	write(context.Context, *Import) (written, refused int64, _ error)
}

// ordinaryBytes of a row cannot outgrow a record, even if each becomes an escape.
const ordinaryBytes = 1 << 20

// Import is a file that has been read and found fit to write.
type Import struct {
	// Remarks say what was passed over, renamed or left as text.
	Remarks []string
	// Rows counts those of the file, and Rejected the bad ones among them.
	Rows, Rejected int64

	input   input
	maker   maker
	target  Target
	rejects rejects
	// digest is of the file's bytes alone.
	digest, id string
}

// Prepare reads a file, and writes the rejects file but nothing to the Target. The caller closes the Import.
func Prepare(ctx context.Context, source *Source, target Target, o Options, progress *Progress) (*Import, error) {
	im := &Import{input: input{source: source, progress: progress}, maker: maker{Options: o}, target: target}
	if err := im.prepare(ctx, o); err != nil {
		im.Close()
		return nil, err
	}
	return im, nil
}

func (im *Import) prepare(ctx context.Context, o Options) error {
	if im.input.source.is(o.Rejects) {
		return errors.New("--rejects names the file that is being imported; name another")
	}
	table, err := im.target.accept(o)
	if err == nil {
		err = im.input.detect(o)
	}
	if err == nil {
		err = im.rejects.create(o.Rejects)
	}
	if err != nil {
		return err
	}
	im.maker.shaper = newMembers(o, table)
	if im.input.isDelimited() {
		if im.maker.shaper, err = newCells(o, table, im.input.layout); err != nil {
			return err
		}
	}
	allGood, err := im.survey(ctx)
	if err != nil {
		return err
	}
	id := im.hashOfPlan()
	if !allGood {
		if err := im.check(ctx, id); err != nil {
			return err
		}
	}
	im.id = hex.EncodeToString(id.Sum(nil)[:16])
	if err := im.rejects.commit(im.id); err != nil {
		return err
	}
	if im.Rejected > 0 && im.Rejected == im.Rows {
		return fmt.Errorf("every row is bad, beginning with %s", im.rejects.first.Error())
	}
	return nil
}

// Close removes the Import's temporary files.
func (im *Import) Close() {
	im.input.close()
	im.rejects.discard()
}

// pass gives visit each row with its number, or else what is wrong with it. bad hears of a *tabular.BadRow from either.
func (im *Import) pass(
	ctx context.Context, digest io.Writer,
	visit func(row tabular.Row, number int64) error, bad func(row *tabular.BadRow, number int64) error,
) error {
	reader, done, err := im.input.rows(digest)
	if err != nil {
		return err
	}
	defer done()
	rows := readAhead(reader)
	defer rows.stop()
	for number := int64(1); ctx.Err() == nil; number++ {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			im.Rows = number - 1
			return nil
		}
		if err == nil {
			err = visit(row, number)
		}
		if fault, ok := errors.AsType[*tabular.BadRow](err); ok {
			err = bad(fault, number)
		}
		if err != nil {
			return err
		}
		im.input.progress.rows.Store(number)
	}
	return ctx.Err()
}

// survey learns what the columns hold. It reports whether that has also shown every row to be good, which saves a pass.
func (im *Import) survey(ctx context.Context) (allGood bool, _ error) {
	m := &im.maker
	allGood = !m.mayFail() && !im.target.mayRefuse()
	digest := blake3.New()
	var ifAlone []string
	err := im.pass(ctx, digest, func(row tabular.Row, number int64) error {
		if number == 1 && im.input.format != tabular.Parquet {
			ifAlone = remarkOnWrapper(row)
		}
		allGood = allGood && len(row.Text) <= ordinaryBytes
		if err := m.begin(row, number); err != nil {
			return err
		}
		allGood = allGood && m.record.Metadata == nil
		return m.learn(row)
	}, func(row *tabular.BadRow, _ int64) error {
		allGood = false
		return im.rejects.allow(row)
	})
	if err != nil {
		return false, err
	}
	im.digest = hex.EncodeToString(digest.Sum(nil))
	im.Remarks, err = m.settle()
	if im.Rows == 1 {
		im.Remarks = append(im.Remarks, ifAlone...)
	}
	return allGood, errors.Join(err, m.Clock.Settle(m.columnOf(tabular.Time)))
}

// hashOfPlan takes what the flags and the file have decided, and not how they were spelled. If what it writes changes,
// every import that was made before is made again.
func (im *Import) hashOfPlan() *blake3.Hasher {
	m, layout, hash := &im.maker, im.input.layout, blake3.New()
	add := func(texts ...string) { _, _ = fmt.Fprintf(hash, "%q\n", texts) } // a hash takes everything
	add(im.digest, im.target.identity(), m.Again, encodingName(im.input.encoding))
	add(string(layout.Separator), fmt.Sprint(layout.HeaderLine), m.Key, m.KeyField, m.TimeField)
	add(m.Clock.Used()...)
	add(m.Nulls...)
	for _, column := range m.columns() {
		mark := ""
		if column.Type.IsNumeric() {
			mark = string(rune(column.Mark))
		}
		add(append(column.Clock.Used(), column.Name, string(column.Type), mark)...)
	}
	return hash
}

// check finds the bad rows. The id has their numbers: were a changed schema to make one good, an import that went on
// from the earlier one would neither write it nor reject it.
func (im *Import) check(ctx context.Context, id io.Writer) error {
	return im.pass(ctx, nil, func(row tabular.Row, number int64) error {
		_, err := im.record(row, number, true)
		return err
	}, func(row *tabular.BadRow, number int64) error {
		im.Rejected++
		_, _ = fmt.Fprintln(id, number) // a hash takes everything
		return im.rejects.add(row)
	})
}

func (im *Import) record(row tabular.Row, number int64, checked bool) (*Record, error) {
	record, err := im.maker.make(row, number)
	if err != nil || !checked {
		return record, err
	}
	if err := im.target.check(im, record); err != nil {
		return nil, row.Bad("", err)
	}
	return record, nil
}

// Each calls use with the Record of each good row, from the row with that number on.
func (im *Import) Each(ctx context.Context, from int64, use func(*Record) error) error {
	var failure error
	return im.pass(ctx, nil, func(row tabular.Row, number int64) error {
		if number < from {
			return nil
		}
		record, err := im.record(row, number, im.Rejected > 0)
		if err == nil {
			failure = use(record)
			err = failure
		}
		return err
	}, func(row *tabular.BadRow, _ int64) error {
		if im.Rejected == 0 {
			return cmp.Or[error](failure, row)
		}
		return failure
	})
}

// Columns are those that have a Type. Of JSON and Parquet, that is only the ones that were given one.
func (im *Import) Columns() []cell.Column { return im.maker.columns() }

// Outcome accounts for a file's rows: Rows = Written + Earlier + Rejected.
type Outcome struct {
	Rows    int64 `json:"rows"`
	Written int64 `json:"written"`
	// Earlier were written by an earlier run.
	Earlier  int64 `json:"written_earlier"`
	Rejected int64 `json:"rejected"`
	// Unlisted are those of the Rejected that only an earlier run's rejects file has.
	Unlisted int64 `json:"-"`
}

// Run writes the rows that no earlier run has. After any failure it is safe to run the same import again.
func (im *Import) Run(ctx context.Context) (Outcome, error) {
	im.input.progress.writing.Store(true)
	written, refused, err := im.target.write(ctx, im)
	o := Outcome{Rows: im.Rows, Written: written, Rejected: im.Rejected + refused}
	o.Earlier, o.Unlisted = o.Rows-o.Written-o.Rejected, max(refused-im.rejects.refused, 0)
	return o, err
}
