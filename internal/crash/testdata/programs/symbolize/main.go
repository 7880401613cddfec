// Command symbolize filters a console for record-kernel.sh: symbolize VMLINUX SOURCE_ROOT.
package main

import (
	"context"
	"io"
	"log"
	"os"

	"github.com/code-researcher/code-researcher/internal/symbolize"
)

func main() {
	console, err := io.ReadAll(os.Stdin)
	if err == nil {
		console, err = symbolize.Kernel(context.Background(), os.Args[1], os.Args[2], console)
	}
	if err == nil {
		_, err = os.Stdout.Write(console)
	}
	if err != nil {
		log.Fatal(err)
	}
}
