// Command pipeline runs framepipe's YAML configs.
package main

import (
	"os"

	"github.com/framepipe/framepipe/internal/cli"
)

func main() { os.Exit(cli.Main()) }
