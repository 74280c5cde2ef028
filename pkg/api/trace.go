package api

// Traceparent names a span, as the W3C header of that name does. It is empty for
// work that is not traced.
type Traceparent string

// HeaderTraceparents has a page of frames, if it is "true" on the request, end with its
// records' Traceparents, for which the frames have no room:
//
//	any number × (uvarint index of a record | blob Traceparent, which holds from that record on)
const HeaderTraceparents = "X-Whitewater-Traceparents"
