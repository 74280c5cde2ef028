package kv

// A disk is nearly full with less than a tenth free, or less than nearlyFullBytes. That is more than the free space at
// which a node stops taking writes by default, so a drop still helps one that has.
const (
	nearlyFullDivisor = 10
	nearlyFullBytes   = 1 << 30
)

func (e *badgerEngine) NearlyFull() bool {
	free, total, err := e.space()
	return err != nil || isNearlyFull(free, total, uint64(e.tables.Stats().Bytes))
}

// isNearlyFull asks for more than that a merge lacks room, which is so whenever tables fill half the disk. While the
// disk is far from full, Badger's own compactions have the time to free deleted rows.
func isNearlyFull(free, total, tableBytes uint64) bool {
	nearlyFull := free < max(nearlyFullBytes, total/nearlyFullDivisor)
	return nearlyFull && free < paddingRoomBytes+tableBytes
}

func (e *badgerEngine) Drop(prefix []byte) error {
	e.merger.running.Lock()
	defer e.merger.running.Unlock()
	return e.drop(prefix)
}

func (e *badgerEngine) drop(prefix []byte) error {
	if err := e.room.mayDrop(); err != nil { // before the costly check, since it will be asked again and again
		return err
	}
	if err := e.Verify(); err != nil {
		return err
	}
	e.writing.Lock() // Badger fails other writes meanwhile
	defer e.writing.Unlock()
	if err := e.room.beforeDrop(); err != nil {
		return err
	}
	e.gate.dropping.Store(&prefix)
	defer e.gate.dropping.Store(nil)
	return e.db.DropPrefix(prefix)
}

// mergeNewest needs little room, and holds up reads. Badger merges its newest tables whenever it drops a key.
func (e *badgerEngine) mergeNewest() error {
	if err := e.commitOwn(Put(paddingPrefix, nil)); err != nil {
		return err
	}
	return e.drop(paddingPrefix)
}
