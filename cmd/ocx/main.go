// Command ocx manages the proxy's accounts, shows its state, and points Codex at it.
package main

import (
	"os"

	"github.com/ocxproxy/ocx-proxy/internal/cli"
)

var version string // set by the linker in a release

func main() { os.Exit(cli.Main(version)) }
