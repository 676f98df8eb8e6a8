// Command ocx-proxy is the server that Codex's base URL points at.
package main

import (
	"os"

	"github.com/ocxproxy/ocx-proxy/internal/cli"
)

var version string // set by the linker in a release

func main() { os.Exit(cli.ServerMain(version)) }
