// Package mutation is what a manual StateStore's journal holds. A Mutation is checked
// against the store's definition before it is appended. Whether it takes effect
// depends on the rows, so each copy decides that for itself, in journal order.
//
// The package touches no clock, disk or socket.
package mutation
