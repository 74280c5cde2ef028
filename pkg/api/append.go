package api

import "github.com/google/uuid"

// Content is what an application puts into a record.
type Content struct {
	// Key decides order: records of one key are read as they were written. It
	// must not be empty.
	Key      []byte            `json:"key_base64"`
	Payload  []byte            `json:"payload_base64"`
	Metadata map[string][]byte `json:"metadata_base64,omitempty"`
	// EventTime defaults to the ingest time.
	EventTime *Nanos `json:"event_time_ns,omitempty"`
}

// WriterAppend appends one record through an open Writer session.
type WriterAppend struct {
	// RequestID makes a retry safe: a Feed takes each id once.
	RequestID    uuid.UUID `json:"request_id"`
	Writer       string    `json:"writer"`
	SessionEpoch uint64    `json:"session_epoch"`
	Content
}

// WriterBatch appends up to MaxBatchRecords in order. It is not atomic: records
// ahead of a refused one stay written.
type WriterBatch struct {
	Records []WriterAppend `json:"records"`
}

// FeedAppend appends one record without a Writer. The caller makes up the
// session id, and numbers that session's records one by one.
type FeedAppend struct {
	RequestID       uuid.UUID `json:"request_id"`
	Feed            string    `json:"feed"`
	WriterSessionID uuid.UUID `json:"writer_session_id"`
	WriterEpoch     uint64    `json:"writer_epoch"`
	Sequence        uint64    `json:"sequence"`
	Content
}

// MajorityCommitted is the only durability there is: synced on two of three.
const MajorityCommitted = "majority_committed"

// AppendResult acknowledges one record.
type AppendResult struct {
	MessageID uuid.UUID `json:"message_id"`
	Cursor    Cursor    `json:"cursor"`
	// Deduplicated says that an earlier attempt wrote the record.
	Deduplicated bool     `json:"deduplicated"`
	Durability   string   `json:"durability"`
	Feedback     Feedback `json:"feedback"`
}

// BatchResult acknowledges a WriterBatch, in request order.
type BatchResult struct {
	Results  []AppendResult `json:"results"`
	Feedback Feedback       `json:"feedback"`
}

// Feedback advises a writer how hard to push.
type Feedback struct {
	RecommendedBatchCount int     `json:"recommended_batch_count"`
	RecommendedBatchBytes int     `json:"recommended_batch_bytes"`
	Pressure              float64 `json:"pressure"`
	RetryAfterMillis      int     `json:"retry_after_ms"`
	MaxFrameBytes         int     `json:"max_frame_bytes"`
	HotKey                bool    `json:"hot_key"`
}

// OpenProducer starts a session on the stream path. A Name makes it exactly
// once across restarts, and fences the name's earlier holder.
type OpenProducer struct {
	Feed string `json:"feed"`
	// FeedID, if set, takes the place of Feed. It finds the Feed of an earlier session through any rename.
	FeedID uuid.UUID `json:"feed_id,omitzero"`
	Name   string    `json:"name,omitempty"`
}

// ProducerSession identifies an opened producer on its streams.
type ProducerSession struct {
	FeedID     uuid.UUID `json:"feed_id"`
	ProducerID uuid.UUID `json:"producer_id"`
	Epoch      uint64    `json:"epoch"`
	// ResumeAfter is an offset up to which every record is known to be written,
	// or -1.
	ResumeAfter int64 `json:"resume_after"`
}
