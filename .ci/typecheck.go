//go:build ignore

// Typecheck checks the program's types for another system, from source, which is many times quicker than compiling it.
//
//	go run .ci/typecheck.go darwin arm64
package main

import (
	"log"
	"os"

	"golang.org/x/tools/go/packages"
)

func main() {
	env := append(os.Environ(), "CGO_ENABLED=0", "GOOS="+os.Args[1], "GOARCH="+os.Args[2])
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadAllSyntax, Env: env}, "./cmd/brine")
	if err != nil {
		log.Fatal(err)
	}
	if packages.PrintErrors(loaded) > 0 {
		os.Exit(1)
	}
}
