// Package api holds the vocabulary of the Whitewater protocol: its routes, wire
// types, typed commands, and the one catalogue of error codes that the server,
// the client and the command line share.
//
// It does no I/O. Most programs meet it through package client.
package api
