// Code-researcher takes a crash in C or C++ code and hands back a patch that it has tried against the reproducer.
package main

import (
	"os"

	"github.com/code-researcher/code-researcher/starter"
)

func main() { os.Exit(starter.Main(os.Args[1:])) }
