// Bench times Brine's whole commands on real processes, beside Salt and the bare-TLS floor, checks
// that each timed result is right, and prints a table. See docs/performance.md.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/brine-fleet/brine/bench/floor"
	"github.com/brine-fleet/brine/bench/swarm"
	"github.com/brine-fleet/brine/internal/front/sandbox"
)

// A bench is one run's settings and results.
type bench struct {
	dir     string
	bin     string // Brine's commands
	saltBin string // Salt's; empty to leave it out

	processes, swarm, syndics, runs int
	rows                            []row
	curves                          curves
}

type scenario struct {
	name string
	run  func(*bench, context.Context) error
}

var scenarios = []scenario{
	{"processes", (*bench).processFleet},
	{"hundred", (*bench).hundredProcesses},
	{"swarm", (*bench).swarmFleet},
	{"sizes", (*bench).smallerSwarms},
	{"output", (*bench).largeOutput},
	{"keys", (*bench).acceptKeys},
	{"returns", (*bench).largeReturns},
	{"roster", (*bench).largeRoster},
	{"pillar", (*bench).pillarFleet},
	{"cluster", (*bench).clusterFleet},
	{"files", (*bench).fileTransfer},
	{"syndic", (*bench).syndicFleet},
	{"tree", (*bench).treeFleet},
	{"templates", (*bench).formulaTemplates},
	{"events", (*bench).eventStream},
	{"states", (*bench).stateRuns},
	{"bulk", (*bench).bulkFiles},
	{"python", (*bench).pythonExtensions},
	{"git", (*bench).largeRepository},
	{"highstate", (*bench).fleetHighstate},
	{"history", (*bench).jobHistory},
	{"console", (*bench).webConsole},
	{"reactor", (*bench).reactions},
	{"rest", (*bench).restCalls},
	{"stock", (*bench).stockMinions},
	{"stock-swarm", (*bench).stockSwarm},
}

// scenariosNamed returns all of them for "".
func scenariosNamed(names string) (chosen []scenario, _ error) {
	if names == "" {
		return scenarios, nil
	}
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("-only: there is no scenario %q; bench/main.go lists them", name)
		}
		chosen = append(chosen, scenarios[i])
	}
	return chosen, nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 4 && strings.HasPrefix(args[0], "child-") {
		return runChild(ctx, args)
	}
	b := &bench{saltBin: sandbox.SaltBin(), curves: curves{}}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.IntVar(&b.processes, "processes", 30, "minions that are processes of their own")
	flags.IntVar(&b.swarm, "swarm", 10_000, "minions in the swarm")
	flags.IntVar(&b.syndics, "syndics", 5, "swarms below the top master, in the scenario tree")
	flags.IntVar(&b.runs, "runs", 21, "timed runs of each command; Salt gets at most 5")
	only := flags.String("only", "", "the scenarios to run, separated by commas")
	plot := flags.String("plot", "", "an SVG file for the time of a ping against the size of the fleet")
	limit := flags.Duration("limit", 30*time.Minute, "give up after this long")
	soak := flags.Duration("soak", 0, "instead of the scenarios, keep up to 5,000 churning minions at work for this long")
	if err := flags.Parse(args); err != nil {
		return err
	}
	chosen, err := scenariosNamed(*only)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, *limit+*soak)
	defer cancel()

	if b.dir, err = os.MkdirTemp("", "brine-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if err := b.build(ctx); err != nil {
		return err
	}
	defer b.printTable()
	if *soak > 0 {
		return b.soak(ctx, *soak)
	}
	for _, s := range chosen {
		if err := s.run(b, ctx); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	if *plot != "" {
		return b.curves.write(*plot)
	}
	return nil
}

func (b *bench) build(ctx context.Context) error {
	program := filepath.Join(b.dir, "brine")
	command := exec.CommandContext(ctx, "go", "build", "-o", program, "github.com/brine-fleet/brine/cmd/brine")
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := command.Run(); err != nil {
		return err
	}
	b.bin = filepath.Join(b.dir, "bin")
	return sandbox.Link(program, b.bin)
}

// child returns this program in one of its helping roles. It ends when ctx does.
func child(ctx context.Context, role, where string, first, count int) *exec.Cmd {
	command := exec.CommandContext(ctx, "/proc/self/exe", "child-"+role, where, strconv.Itoa(first), strconv.Itoa(count))
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}

func runChild(ctx context.Context, args []string) error {
	first, _ := strconv.Atoi(args[2]) // Only child writes these.
	count, _ := strconv.Atoi(args[3])
	switch args[0] {
	case "child-swarm":
		return swarm.Run(ctx, args[1], first, count)
	case "child-churning-swarm":
		return swarm.Churn(ctx, args[1], first, count, os.Stdout)
	case "child-stock-swarm":
		return swarm.RunStock(ctx, args[1], first, count, os.Stdin, os.Stdout)
	case "child-floor-server":
		return floor.Serve(args[1], count, os.Stdin, os.Stdout)
	case "child-floor-clients":
		return floor.Connect(ctx, args[1], count)
	}
	return fmt.Errorf("unknown role %q", args[0])
}
