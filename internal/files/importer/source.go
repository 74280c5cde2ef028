package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/whitewater-go/whitewater/internal/files/safefile"
)

// Source is an input that can be read many times, and gives the same bytes each time or fails.
type Source struct {
	file *os.File
	// opened is how the file was at first. Its bytes from start on are the input.
	opened  fs.FileInfo
	start   int64
	discard func()
}

// Open reads a regular file in place, and first copies anything else to a temporary one. The caller closes the Source,
// and then the input.
func Open(in io.Reader) (*Source, error) {
	if file, ok := in.(*os.File); ok {
		info, statErr := file.Stat()
		start, seekErr := file.Seek(0, io.SeekCurrent)
		if statErr == nil && seekErr == nil && info.Mode().IsRegular() && info.Size() > start {
			return &Source{file: file, opened: info, start: start, discard: func() {}}, nil
		}
	}
	scratch, err := safefile.NewScratch()
	if err != nil {
		return nil, err
	}
	_, copyErr := io.Copy(struct{ io.Writer }{scratch}, in) // through Write, which explains a full disk
	info, err := scratch.Stat()
	if err := errors.Join(copyErr, err); err != nil {
		scratch.Discard()
		return nil, err
	}
	return &Source{file: scratch.File, opened: info, discard: scratch.Discard}, nil
}

// Close removes the temporary file, if there is one.
func (s *Source) Close() { s.discard() }

func (s *Source) size() int64 { return s.opened.Size() - s.start }

var errChanged = errors.New("the file changed while it was being imported; import a copy that nothing writes to")

// ReadAt withholds bytes that may be new. They would be written under the old file's name and offsets.
func (s *Source) ReadAt(p []byte, offset int64) (int, error) {
	n, readErr := s.file.ReadAt(p, s.start+offset)
	now, err := s.file.Stat()
	switch {
	case err != nil:
		return 0, err
	case now.Size() != s.opened.Size() || !now.ModTime().Equal(s.opened.ModTime()):
		return 0, errChanged
	}
	return n, readErr
}

// is reports whether a path names the Source's file.
func (s *Source) is(path string) bool {
	info, err := os.Stat(path)
	return err == nil && os.SameFile(info, s.opened)
}

// maxWindowBytes is as much of the past as zstd itself keeps unless it is told otherwise.
const maxWindowBytes = 128 << 20

// unpacker gives a stream's bytes, unpacked if its first ones say that it is gzip or zstd.
type unpacker struct {
	io.Reader
	packed bool
	close  func()
}

func unpack(in io.Reader) (*unpacker, error) {
	buffered := bufio.NewReaderSize(in, 64<<10)
	magic, err := buffered.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		reader, err := gzip.NewReader(buffered)
		return &unpacker{Reader: reader, packed: true, close: func() {}}, explainPacking(err)
	// The second is a frame to be skipped, with which pzstd begins.
	case string(magic) == "\x28\xb5\x2f\xfd" || string(magic) == "\x50\x2a\x4d\x18":
		reader, err := zstd.NewReader(buffered,
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes))
		return &unpacker{Reader: reader, packed: true, close: reader.Close}, err
	}
	return &unpacker{Reader: buffered, close: func() {}}, nil
}

func (u *unpacker) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if u.packed && !errors.Is(err, io.EOF) {
		err = explainPacking(err)
	}
	return n, err
}

func explainPacking(err error) error {
	if err == nil || errors.Is(err, errChanged) {
		return err
	}
	// It is not wrapped, or a parser would take it for the end of its own text.
	return fmt.Errorf("the compressed file is damaged or cut short: %s", err.Error())
}
