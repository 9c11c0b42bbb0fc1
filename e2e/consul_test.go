package e2e

import (
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/fleet/consul/consultest"
)

// consul controls the script's own agent. The first use sets CONSUL_PORT, and keys prints the
// names of its keys once it has that many.
func (w *world) consul(args []string) {
	if w.agent == nil {
		var err error
		w.agent, err = consultest.New(w.fleet.Dir, "")
		w.Check(err)
		w.Defer(w.agent.Stop)
		w.Setenv("CONSUL_PORT", fmt.Sprint(w.agent.Port))
	}
	switch args[0] {
	case "start":
		w.Check(w.agent.Start())
	case "stop":
		w.agent.Stop()
	case "pause":
		w.Check(w.agent.Pause())
	case "resume":
		w.Check(w.agent.Resume())
	case "wipe":
		_, err := w.agent.KV.DeleteTree("", nil)
		w.Check(err)
	case "keys":
		var keys []string
		w.until(args[1]+" keys in Consul", func() bool {
			keys, _, _ = w.agent.KV.Keys("", "", nil) // Only the count matters.
			return fmt.Sprint(len(keys)) == args[1]
		})
		fmt.Fprintln(w.Stdout(), strings.Join(keys, "\n"))
	default:
		w.Fatalf("consul: want start, stop, pause, resume, wipe or keys")
	}
}
