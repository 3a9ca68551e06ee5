// Command eval runs the everyday jobs and sums up their reports. See examples/everyday/README.md.
package main

import (
	"errors"
	"fmt"
	"os"
)

const usage = `usage: eval run dev|aside|first FOLDER AGENTCHAT [FLAG...]
       eval report FOLDER`

func main() {
	err := errors.New(usage)
	switch args := os.Args[1:]; {
	case len(args) >= 4 && args[0] == "run":
		err = runSet(args[1], args[2], args[3], args[4:])
	case len(args) == 2 && args[0] == "report":
		err = summarize(os.Stdout, args[1])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "eval:", err)
		os.Exit(2)
	}
}
