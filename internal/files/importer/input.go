package importer

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/internal/files/tabular/delimited"
	"github.com/whitewater-go/whitewater/internal/files/tabular/jsonrows"
	"github.com/whitewater-go/whitewater/internal/files/tabular/parquetrows"
)

// headBytes of a text show its format and layout.
const headBytes = 1 << 20

// input is a Source whose format is known.
type input struct {
	source *Source
	// unpacked is set if the Source is compressed Parquet, which cannot be read from front to back.
	unpacked *Source
	progress *Progress
	encoding encoding.Encoding
	format   tabular.Format
	head     []byte
	// loneCR says that lines end as they did on old Macs.
	loneCR bool
	layout delimited.Layout
}

func encodingNamed(name string) (encoding.Encoding, error) {
	named, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	switch {
	case err != nil:
		return nil, fmt.Errorf("there is no --encoding %.40q; use a name such as windows-1252 or utf-16le", name)
	case named == unicode.UTF8:
		return encoding.Nop, nil // its decoder would replace what is not UTF-8
	}
	return named, nil
}

// encodingName is empty for UTF-8.
func encodingName(e encoding.Encoding) string {
	name, _ := htmlindex.Name(e)
	return name
}

// detect finds the format from the flag, or else from Parquet's signature, the extension or the first character.
func (in *input) detect(o Options) (err error) {
	if in.encoding, err = encodingNamed(o.Encoding); err != nil {
		return err
	}
	raw, err := in.bytes()
	if err != nil {
		return err
	}
	defer raw.close()
	if in.head, err = io.ReadAll(io.LimitReader(in.decode(raw), headBytes)); err != nil {
		return err
	}
	named, _ := tabular.ByName(o.Name)
	in.format = cmp.Or(o.Format, formatOf(in.head, named))
	switch {
	case in.format == tabular.Parquet && raw.packed:
		return in.unpackWhole()
	case in.format == tabular.Parquet:
		return nil
	}
	if err := checkText(in.head); err != nil {
		return err
	}
	if in.loneCR = endsLinesWithCR(in.head); in.loneCR {
		replaceCR(in.head)
	}
	return in.detectLayout(o.Layout)
}

func formatOf(head []byte, named tabular.Format) tabular.Format {
	first := bytes.TrimSpace(head)
	switch {
	case bytes.HasPrefix(head, []byte("PAR1")) && bytes.IndexByte(head, 0) >= 0:
		return tabular.Parquet
	case named != "":
		return named
	case bytes.HasPrefix(first, []byte("{")),
		bytes.HasPrefix(first, []byte("[")) && bytes.IndexAny(bytes.TrimSpace(first[1:]), "{]") == 0:
		return tabular.JSON
	}
	return tabular.CSV
}

func checkText(head []byte) error {
	const enough = 64
	line, _, _ := bytes.Cut(head[:min(len(head), enough)], []byte{'\n'})
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		return errors.New("the file is a workbook or a zip archive; save the sheet as CSV, or unzip the archive")
	case bytes.IndexByte(line, 0) >= 0:
		return errors.New("the file is not UTF-8 text, Parquet, gzip or zstd; " +
			"if it is UTF-16 without a byte-order mark, add --encoding utf-16le or --encoding utf-16be")
	}
	return nil
}

func (in *input) isDelimited() bool { return in.format == tabular.CSV || in.format == tabular.TSV }

func (in *input) detectLayout(o delimited.Options) (err error) {
	whole := len(in.head) < headBytes
	switch {
	case !in.isDelimited() && (o.Separator != 0 || o.HeaderLine != 0 || o.Header != nil):
		return errors.New("--separator, --header and --header-line are for CSV, which this file does not seem to be; " +
			"if it is, add --format csv")
	case !in.isDelimited():
	case whole && len(bytes.TrimSpace(in.head)) == 0:
		in.format = tabular.Lines // which needs no header
	case in.format == tabular.TSV:
		in.layout, err = delimited.Detect(in.head, whole, '\t', o)
	default:
		in.layout, err = delimited.Detect(in.head, whole, ',', o)
	}
	return err
}

func (in *input) unpackWhole() error {
	raw, err := in.bytes()
	if err != nil {
		return err
	}
	defer raw.close()
	in.unpacked, err = Open(raw)
	return err
}

func (in *input) close() {
	if in.unpacked != nil {
		in.unpacked.Close()
	}
}

func (in *input) section() *io.SectionReader {
	source := cmp.Or(in.unpacked, in.source)
	return io.NewSectionReader(in.progress.watch(source), 0, source.size())
}

func (in *input) bytes() (*unpacker, error) { return unpack(in.section()) }

// decode heeds a byte-order mark, and else the encoding that was named.
func (in *input) decode(raw io.Reader) io.Reader {
	buffered := bufio.NewReader(raw)
	first, _ := buffered.Peek(2) // the next read meets the same error
	raw = buffered
	if order := utf16Order(first, encodingName(in.encoding)); order != nil {
		raw = transform.NewReader(raw, &utf16Checker{order: order})
	}
	return transform.NewReader(raw, unicode.BOMOverride(in.encoding.NewDecoder()))
}

// rows starts a pass over the file. The digest, if there is one, has all of its bytes by the time that the rows end.
func (in *input) rows(digest io.Writer) (_ tabular.Reader, done func(), _ error) {
	raw, err := in.bytes()
	if err != nil {
		return nil, nil, err
	}
	if in.format == tabular.Parquet {
		defer raw.close()
		return in.parquetRows(raw, digest)
	}
	var text io.Reader = raw
	if digest != nil {
		// The hash is fast only on more than the decoder asks for at a time.
		text = bufio.NewReaderSize(io.TeeReader(raw, digest), 256<<10)
	}
	if text = in.decode(text); in.loneCR {
		text = crReader{text}
	}
	if in.isDelimited() {
		return delimited.NewReader(text, in.layout), raw.close, nil
	}
	return jsonrows.NewReader(text, in.head), raw.close, nil
}

func (in *input) parquetRows(raw io.Reader, digest io.Writer) (_ tabular.Reader, done func(), _ error) {
	if digest != nil {
		if _, err := io.Copy(digest, raw); err != nil {
			return nil, nil, err
		}
	}
	section := in.section()
	reader, err := parquetrows.NewReader(section, section.Size())
	if err != nil {
		return nil, nil, err
	}
	return reader, reader.Close, nil
}

// endsLinesWithCR reports whether a text's first line ends in CR alone, and no more of the others in LF than do so.
func endsLinesWithCR(head []byte) bool {
	end := bytes.IndexAny(head, "\r\n")
	lone := bytes.Count(head, []byte("\r")) - bytes.Count(head, []byte("\r\n"))
	return end >= 0 && head[end] == '\r' && !bytes.HasPrefix(bytes.TrimLeft(head[end:], "\r"), []byte("\n")) &&
		lone >= bytes.Count(head, []byte("\n"))
}

type crReader struct{ io.Reader }

func (r crReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	replaceCR(p[:n])
	return n, err
}

func replaceCR(text []byte) {
	for i, b := range text {
		if b == '\r' {
			text[i] = '\n'
		}
	}
}
