// Brine controls a fleet of machines with Salt's commands and files.
package main

import (
	"os"

	"github.com/brine-fleet/brine/internal/front/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
