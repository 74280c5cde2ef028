package importer

import (
	"io"
	"sync/atomic"
)

// Progress says how far an import has come. Any goroutine may read it.
type Progress struct {
	writing          atomic.Bool
	size, read, rows atomic.Int64
}

// Now is about the present pass over the file: whether it is the one that writes, which share of the file it has read,
// and how many rows.
func (p *Progress) Now() (writing bool, share float64, rows int64) {
	return p.writing.Load(), min(float64(p.read.Load())/float64(max(p.size.Load(), 1)), 1), p.rows.Load()
}

// watch begins a pass.
func (p *Progress) watch(source *Source) io.ReaderAt {
	p.size.Store(source.size())
	p.read.Store(0)
	p.rows.Store(0)
	return watched{source, p}
}

type watched struct {
	source   *Source
	progress *Progress
}

func (w watched) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.source.ReadAt(p, offset)
	w.progress.read.Add(int64(n))
	return n, err
}
