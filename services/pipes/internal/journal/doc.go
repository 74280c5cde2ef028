// Package journal is what a Pipe commits before it does anything else. An Entry holds a
// decision whole: which input it used up, and the outputs and rows that come of it. So whoever
// carries it out, however often, writes the same bytes, and looks nothing up again.
//
// The package touches no clock, disk or socket.
package journal
