package kv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/dgraph-io/badger/v4/fb"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/kv/tablecheck"
)

const layeredRows = 400

func rowKey(n int) []byte { return fmt.Appendf(nil, "row%06d", n) }

func badgerOf(db *DB) *badgerEngine { return db.engine.(*badgerEngine) }

// layer is one round of changes. Each leaves some rows alone, so every table has the last word on some.
func layer(round int, truth map[string]string) (ops []Op) {
	random := rand.New(rand.NewPCG(1, uint64(round)))
	for n := range layeredRows {
		switch key := rowKey(n); random.IntN(4) {
		case 0:
			ops = append(ops, Delete(key))
			delete(truth, string(key))
		case 1, 2:
			value := fmt.Sprintf("%0150d", round*layeredRows+n)
			ops = append(ops, Put(key, []byte(value)))
			truth[string(key)] = value
		}
	}
	return ops
}

const layers = 3

func layeredTruth() map[string]string {
	truth := map[string]string{}
	for round := range layers {
		layer(round, truth)
	}
	return truth
}

// layeredStore makes a closed store with one merged table, and two fresh ones that overwrite and delete its rows.
func layeredStore(t *testing.T) (root string) {
	root = t.TempDir()
	d := lockDir(t, root)
	defer d.Unlock()
	for round := range layers {
		db := openDB(t, d)
		require.NoError(t, db.Commit(layer(round, map[string]string{})))
		if round == 0 {
			require.NoError(t, badgerOf(db).mergeNewest())
		}
		require.NoError(t, db.Close())
	}
	return root
}

// readEverything demands the truth or ErrDamaged of each read, and counts the latter. A scan may show only true rows
// even before it fails.
func readEverything(db *DB, truth map[string]string, beforeEach func()) (refused int, err error) {
	var wrong []error
	judge := func(what string, right bool, err error) {
		switch {
		case errors.Is(err, disk.ErrDamaged):
			refused++
		case err != nil || !right:
			wrong = append(wrong, errors.Join(fmt.Errorf("%s is wrong", what), err))
		}
	}
	for n := range layeredRows {
		beforeEach()
		value, err := db.Find(rowKey(n))
		judge(string(rowKey(n)), string(value) == truth[string(rowKey(n))], err)
	}
	keys := slices.Sorted(maps.Keys(truth))
	view := db.View()
	defer view.Close()
	scan := func(from, to, limit int) {
		beforeEach()
		first, _ := slices.BinarySearch(keys, string(rowKey(from)))
		end, _ := slices.BinarySearch(keys, string(rowKey(to)))
		want := keys[first:min(end, first+limit)]
		err := view.Scan(rowKey(from), rowKey(to), func(key, value []byte) (bool, error) {
			if len(want) == 0 || string(key) != want[0] || string(value) != truth[want[0]] {
				wrong = append(wrong, fmt.Errorf("a scan from %d showed %s", from, key))
				return false, nil
			}
			want = want[1:]
			limit--
			return limit > 0, nil
		})
		judge(fmt.Sprint("a scan from ", from), len(want) == 0, err)
	}
	scan(0, layeredRows, layeredRows)
	for from := 0; from < layeredRows; from += 17 {
		scan(from, layeredRows, 3)
		scan(from, from+20, layeredRows)
	}
	return refused, errors.Join(wrong[:min(len(wrong), 5)]...)
}

var (
	regions     = []string{"block", "trailer", "head", "filter", "entries", "footer"}
	corruptions = []string{"flip", "zero a byte", "zero a sector", "cut"}
)

// placeIn picks a byte of one region of a table.
func placeIn(region string, data []byte, random *rand.Rand) int {
	const trailerBytes = 14
	footer := len(data) - 8 - int(binary.BigEndian.Uint32(data[len(data)-4:]))
	head := footer - int(binary.BigEndian.Uint32(data[footer:]))
	index := fb.GetRootAsTableIndex(data[head:footer:footer], 0)
	filter := footer - cap(index.BloomFilterBytes())
	entries := filter + index.BloomFilterLength()
	var block fb.BlockOffset
	index.Offsets(&block, random.IntN(index.OffsetsLength()))
	trailer := int(block.Offset()+block.Len()) - trailerBytes
	span := map[string][2]int{
		"block": {int(block.Offset()), trailer}, "trailer": {trailer, trailer + trailerBytes},
		"head": {head, filter}, "filter": {filter, entries}, "entries": {entries, footer},
		"footer": {footer, len(data)},
	}[region]
	return span[0] + random.IntN(span[1]-span[0])
}

// rot corruptions a table in place. Successive seeds go through every region with every corruption.
func rot(t *testing.T, d *disk.Dir, seed int) (what string, undo func()) {
	random := rand.New(rand.NewPCG(2, uint64(seed)))
	region := regions[seed%len(regions)]
	corruption := corruptions[seed/len(regions)%len(corruptions)]
	tables, _ := filepath.Glob(d.Path("badger/*.sst"))
	require.Len(t, tables, layers)
	path := tables[random.IntN(len(tables))]
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	write := func(data []byte, at int) {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		require.NoError(t, err)
		_, err = file.WriteAt(data, int64(at))
		require.NoError(t, errors.Join(err, file.Close()))
	}
	at := placeIn(region, data, random)
	switch {
	case corruption == "flip":
		write([]byte{data[at] ^ 1<<random.IntN(8)}, at)
	case corruption == "zero a byte":
		write([]byte{0}, at)
	case corruption == "cut" && runtime.GOOS != "windows": // which refuses to cut a mapped file
		require.NoError(t, os.Truncate(path, int64(at)))
	default:
		sector := at &^ 511
		write(make([]byte, min(512, len(data)-sector)), sector)
	}
	what = fmt.Sprintf("seed %d: %s at %d, in the %s of %s", seed, corruption, at, region, filepath.Base(path))
	return what, func() { write(data, 0) }
}

func TestNoReadBelievesARottenTable(t *testing.T) {
	d := lockDir(t, layeredStore(t))
	db := openDB(t, d)
	truth := layeredTruth()
	defer func() { require.NoError(t, db.Close()) }()
	// Each read must find the rot by itself.
	forget := func() { badgerOf(db).damage.Store(nil) }
	whole := func() {
		refused, err := readEverything(db, truth, forget)
		require.NoError(t, err)
		require.Zero(t, refused)
	}
	whole()
	noticed := map[string]bool{}
	for seed := range 20 * len(regions) * len(corruptions) {
		what, undo := rot(t, d, seed)
		refused, err := readEverything(db, truth, forget)
		require.NoError(t, err, what)
		if refused > 0 {
			noticed[regions[seed%len(regions)]] = true
		}
		undo()
	}
	require.Len(t, noticed, len(regions))
	whole()
}

// openOnly opens a store without setting it aside.
func openOnly(d *disk.Dir) (db *DB, err error) {
	err = d.OpenExisting(func() (err error) {
		db, err = Open(OnDisk(d), false)
		return err
	})
	return db, err
}

func copyStore(t *testing.T, root string) string {
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(root)))
	return copied
}

// compactUnchecked merges all tables as Badger's own compactors would, with no check beforehand.
func compactUnchecked(db *DB) error {
	badgerOf(db).merger.shouldYield = func() bool { return false }
	return badgerOf(db).db.Flatten(1)
}

// Some rot makes a compaction end the process, so each runs in a child. That ends without closing, as if killed.
func TestACompactionHidesNoRot(t *testing.T) {
	const rootVariable, seedVariable, survived = "ROTTEN_STORE", "ROTTEN_SEED", "the compaction is over"
	if root := os.Getenv(rootVariable); root != "" {
		seed, _ := strconv.Atoi(os.Getenv(seedVariable))
		d := lockDir(t, root)
		db := openDB(t, d)
		what, _ := rot(t, d, seed)
		fmt.Println(what)
		require.NoError(t, compactUnchecked(db))
		fmt.Println(survived)
		_, err := readEverything(db, layeredTruth(), func() {})
		require.NoError(t, err)
		return
	}
	original := layeredStore(t)
	marked := 0
	for seed := range len(regions) * len(corruptions) {
		root := copyStore(t, original)
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), rootVariable+"="+root, fmt.Sprint(seedVariable, "=", seed))
		said, err := child.CombinedOutput()
		require.Contains(t, string(said), fmt.Sprintf("seed %d:", seed))
		if bytes.Contains(said, []byte(survived)) {
			require.NoError(t, err, "%s", said)
		}

		d := lockDir(t, root)
		db, err := openOnly(d)
		if err != nil {
			require.ErrorIs(t, err, disk.ErrDamaged, "%s", said)
			if _, err := os.Stat(d.Path("badger/" + damagedMark)); err == nil {
				marked++
			}
			continue
		}
		refused, err := readEverything(db, layeredTruth(), func() {})
		require.NoError(t, err, "%s", said)
		require.Zero(t, refused, "%s", said)
		require.NoError(t, db.Close())
	}
	require.NotZero(t, marked)
}

func TestAStoreWithARottenTableDoesNotOpen(t *testing.T) {
	d := lockDir(t, layeredStore(t))
	for seed := range len(regions) { // a flipped bit in each
		what, undo := rot(t, d, seed)
		_, err := openOnly(d)
		require.ErrorIs(t, err, ErrTablesDamaged, what)
		undo()
	}
}

func TestRotThatOneReadFoundFailsUpkeepToo(t *testing.T) {
	d := lockDir(t, layeredStore(t))
	db := openDB(t, d)
	rot(t, d, 0)
	require.NoError(t, db.Reclaim(t.Context()))
	require.ErrorIs(t, db.Walk([]byte("row"), func(_, _ []byte) error { return nil }), ErrTablesDamaged)
	require.ErrorIs(t, db.Reclaim(t.Context()), ErrTablesDamaged)
	require.NoError(t, db.Close())
}

// Badger makes each table's file anew, so a file of that name fails it as having no descriptor left would.
func TestACompactionThatCannotMakeItsTableDeletesNone(t *testing.T) {
	d := lockDir(t, layeredStore(t))
	db := openDB(t, d)
	engine := badgerOf(db)
	engine.gate.timeout = 0
	require.NoError(t, os.WriteFile(d.Path(fmt.Sprintf("badger/%06d.sst", engine.tables.NextID())), nil, 0o600))
	ended := make(chan error, 1)
	go func() { ended <- compactUnchecked(db) }()

	waitFor(t, func() bool { return db.failed() != nil || len(ended) > 0 })
	refused, err := readEverything(db, layeredTruth(), func() {})
	require.NoError(t, err)
	require.Zero(t, refused)
	require.ErrorIs(t, db.Close(), errLeftOpen)
}

// With a whole table in its way, a compaction ends just as if its own had been written and then failed to sync.
func TestATableThatACompactionLeftOutIsDamage(t *testing.T) {
	d := lockDir(t, layeredStore(t))
	db := openDB(t, d)
	tables, _ := filepath.Glob(d.Path("badger/*.sst"))
	data, err := os.ReadFile(tables[0])
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(d.Path(fmt.Sprintf("badger/%06d.sst", badgerOf(db).tables.NextID())), data, 0o600))
	require.NoError(t, compactUnchecked(db))

	_, err = db.Find(rowKey(0))
	require.ErrorIs(t, err, ErrTablesDamaged)
	require.NoError(t, db.Close())
	_, err = openOnly(d)
	require.ErrorIs(t, err, ErrTablesDamaged)
}

// Reads and commits wait while a drop's compaction is checked, so the check must not take in the whole database.
func TestADropChecksOnlyTheTablesThatItRewrites(t *testing.T) {
	d := lockDir(t, layeredStore(t))
	db := openDB(t, d)
	defer func() { require.NoError(t, db.Close()) }()
	engine := badgerOf(db)
	_, undo := rot(t, d, 0)
	defer undo()

	engine.gate.dropping.Store(new([]byte("row0001")))
	require.ErrorIs(t, engine.verifyCompactionInput(), tablecheck.ErrCorrupt)
	engine.gate.dropping.Store(new([]byte("zone")))
	require.NoError(t, engine.verifyCompactionInput())
}

func BenchmarkRead(b *testing.B) {
	const rows, perCommit = 500_000, 10_000
	scattered := func(n int) []byte { // like request ids
		return binary.BigEndian.AppendUint64([]byte("q-a-feeds-id-----"), uint64(n)*0x9E3779B97F4A7C15)
	}
	d := lockDir(b, b.TempDir())
	db := openDB(b, d)
	defer func() { require.NoError(b, db.Close()) }()
	for first := 0; first < rows; first += perCommit {
		var ops []Op
		for n := first; n < first+perCommit; n++ {
			ops = append(ops, Put(scattered(n), make([]byte, 60)))
		}
		require.NoError(b, db.Commit(ops))
	}
	for name, first := range map[string]int{"present": 0, "absent": rows} {
		b.Run(name, func(b *testing.B) {
			for n := 0; b.Loop(); n++ {
				if _, err := db.Find(scattered(first + n%rows)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	b.Run("scan of 100", func(b *testing.B) {
		for n := 0; b.Loop(); n++ {
			view := db.View()
			left := 100
			err := view.Scan(scattered(n), []byte("r"), func(_, _ []byte) (bool, error) {
				left--
				return left > 0, nil
			})
			view.Close()
			if err != nil {
				b.Fatal(err)
			}
		}
	})
}
