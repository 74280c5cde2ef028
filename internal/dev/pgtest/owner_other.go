//go:build !linux

package pgtest

import "syscall"

func ownerOf(string) (*syscall.SysProcAttr, error) { return nil, nil }
