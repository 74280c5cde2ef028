package client

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"net/http"
	"strconv"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A page's own lengths are little-endian, and those inside its frames are not.
func pageLength(d *wire.Decoder) uint64 {
	if field := d.Bytes(4); field != nil {
		return uint64(binary.LittleEndian.Uint32(field))
	}
	return 0
}

// parsePage reads the protocol's binary page. The records keep its memory.
func parsePage(d *wire.Decoder) (records []api.Record, next *api.Cursor, err error) {
	count := pageLength(d)
	if count > api.MaxPageRecords {
		return nil, nil, errors.New("a page counts more records than a page can hold")
	}
	if cursor := d.Bytes(pageLength(d)); len(cursor) > 0 {
		next = new(api.Cursor(cursor))
	}
	records = make([]api.Record, count)
	for i := range records {
		records[i].Cursor = api.Cursor(d.Bytes(pageLength(d)))
		if err := parseFrame(d.Bytes(pageLength(d)), &records[i]); err != nil {
			return nil, nil, err
		}
	}
	parseTraceparents(d, records)
	return records, next, d.Finish()
}

func parseFrame(frame []byte, r *api.Record) error {
	outer := wire.Decode(frame)
	body := outer.Bytes(uint64(outer.U32()))
	d := wire.Decode(body)
	intact := outer.U32() == crc32.ChecksumIEEE(body) && outer.Finish() == nil
	if !intact || string(d.Bytes(4)) != "FSR2" {
		return errors.New("a record's frame is damaged")
	}
	r.MessageID = d.UUID()
	r.ProducerID = d.UUID()
	r.Sequence = d.U64()
	r.EventTime = api.Nanos(d.U64())
	r.IngestTime = api.Nanos(d.U64())
	keyBytes, payloadBytes, entries := d.U32(), d.U32(), d.U16()
	r.Key = d.Bytes(uint64(keyBytes))
	r.Payload = d.Bytes(uint64(payloadBytes))
	if entries > 0 {
		r.Metadata = map[string][]byte{}
	}
	for ; entries > 0 && !d.Short(); entries-- {
		nameBytes, valueBytes := d.U16(), d.U32()
		name := string(d.Bytes(uint64(nameBytes)))
		r.Metadata[name] = d.Bytes(uint64(valueBytes))
	}
	return d.Finish()
}

// parseReaderPage leaves the records' Source for the session to fill in.
func parseReaderPage(header http.Header, body []byte) (page api.ReaderPage, err error) {
	d := wire.Decode(body)
	page.Records, page.Delivered, err = parsePage(&d)
	if err != nil {
		return page, err
	}
	if acknowledged := header.Get(api.HeaderAcknowledged); acknowledged != "" {
		page.Acknowledged = new(api.Cursor(acknowledged))
	}
	page.RecommendedCapacity, _ = strconv.Atoi(header.Get(api.HeaderRecommendedCapacity)) // these two are only advice
	page.RetryAfterMillis, _ = strconv.Atoi(header.Get(api.HeaderRetryAfter))
	if gap := header.Get(api.HeaderGap); gap != "" {
		err = json.Unmarshal([]byte(gap), &page.Gap)
	}
	return page, err
}

func parseMemberPage(_ http.Header, body []byte) (page api.MemberPage, err error) {
	d := wire.Decode(body)
	if err := json.Unmarshal(d.Bytes(pageLength(&d)), &page.MemberPageInfo); err != nil {
		return page, err
	}
	page.Records, page.Cursor, err = parsePage(&d)
	// The records come a Feed at a time, in the order of the Sources.
	sources := page.Sources
	for i := range page.Records {
		for len(sources) > 1 && sources[0].FeedID != order.FeedOf(page.Records[i].Cursor) {
			sources = sources[1:]
		}
		if len(sources) > 0 {
			page.Records[i].Source = sources[0]
		}
	}
	return page, err
}
