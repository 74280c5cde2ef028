// Command wcl-cli is wwctl under the name, and with the options, of the original WCL shell.
package main

import (
	"os"

	"github.com/whitewater-go/whitewater/internal/cli"
	"github.com/whitewater-go/whitewater/internal/process/program"
)

func main() { program.Main(cli.WCLCli(os.Args[1:])) }
