// Command wwctl writes to, reads from and administers a Riverbed.
package main

import (
	"github.com/whitewater-go/whitewater/internal/cli"
	"github.com/whitewater-go/whitewater/internal/process/program"
)

func main() { program.Main(cli.Wwctl()) }
