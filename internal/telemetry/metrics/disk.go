package metrics

import "context"

var (
	diskBytes    = Gauge("whitewater_disk_bytes", "The size of the disk that holds the service's data")
	freeBytes    = Gauge("whitewater_disk_free_bytes", "The free space on the disk that holds the service's data")
	minFreeBytes = Gauge("whitewater_disk_min_free_bytes", "The free space below which the service refuses writes")
)

// WatchDisk shows the room on a service's disk, until ctx ends.
func (m Meter) WatchDisk(ctx context.Context, space func() (free, total uint64, err error), minFree uint64) {
	m.Watch(ctx, func(_ context.Context, s Scrape) {
		if free, total, err := space(); err == nil {
			s.Put(diskBytes, float64(total))
			s.Put(freeBytes, float64(free))
			s.Put(minFreeBytes, float64(minFree))
		}
	}, diskBytes, freeBytes, minFreeBytes)
}

// SyncTimer is for a service's synced writes.
func (m Meter) SyncTimer() Timer {
	return m.Timer("whitewater_disk_sync_seconds", "The time to write and sync one commit")
}
