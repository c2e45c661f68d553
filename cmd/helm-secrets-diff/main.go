// Command helm-secrets-diff is the plugin, its companions and the Helm wrapper.
package main

import (
	"os"

	"helm-secrets-diff/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args))
}
