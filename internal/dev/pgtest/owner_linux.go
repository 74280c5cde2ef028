package pgtest

import (
	"os"
	"syscall"
)

const nobody = 65534

// ownerOf says how to run a server in dir: so that it ends with this process, and not as root, which it refuses.
func ownerOf(dir string) (*syscall.SysProcAttr, error) {
	owner := &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() != 0 {
		return owner, nil
	}
	owner.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	return owner, os.Chown(dir, nobody, nobody)
}
