// Command portctl exposes TCP and UDP ports on a Kubernetes ingress through its GitOps repo.
package main

import (
	"os"

	"portctl/pkg/cli"
)

func main() { os.Exit(cli.Main()) }
