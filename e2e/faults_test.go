package e2e

import (
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/brine-fleet/brine/e2e/history"
	"github.com/brine-fleet/brine/internal/fleet/disktest"
	"github.com/brine-fleet/brine/internal/front/sandbox"
)

// A slice of this many rounds has each kind of fault in two topologies.
const sliceRounds = 12

var (
	faultRounds = flag.Int("rounds", sliceRounds, "how many rounds TestFaultRounds plays")
	faultSeed   = flag.Int("seed", 0, "the seed of its first round; each round has the next")
)

// A campaign is many rounds, and what they came to.
type campaign struct {
	program string

	mu                        sync.Mutex
	played                    []*round
	struck, struckAlone, bite map[string]int // by kind
}

func TestFaultRounds(t *testing.T) {
	t.Parallel()
	dependOnSources(t)
	disktest.New(t, 1) // These skip all the rounds, where they cannot be had.
	newNamespace(t)
	dir := t.TempDir()
	c := &campaign{program: filepath.Join(dir, "bin"), struck: map[string]int{}, struckAlone: map[string]int{}, bite: map[string]int{}}
	must(t, build("./shiftable", filepath.Join(dir, "brine"), raceDetector()))
	must(t, sandbox.Link(filepath.Join(dir, "brine"), c.program))

	// The fleets mostly wait, so they do not take turns with each other as parallel tests would.
	var fleets sync.WaitGroup
	for i, shape := range topologies {
		seeds := make(chan int, *faultRounds)
		for seed := *faultSeed; seed < *faultSeed+*faultRounds; seed++ {
			if topologyOf(seed) == i {
				seeds <- seed
			}
		}
		close(seeds)
		for range min(shape.fleets, 1+*faultRounds/50) {
			fleets.Go(func() {
				for first := range seeds { // A fleet that has failed is replaced.
					t.Run(shape.name, func(t *testing.T) { c.play(newFaultFleet(t, c.program, shape), first, seeds) })
				}
			})
		}
	}
	fleets.Wait()
	t.Log(c)
	if *faultRounds >= sliceRounds && !t.Failed() {
		f := newFaultFleet(t, c.program, topologies[0])
		c.requireBites(f)
		t.Run("forged", func(t *testing.T) { checkForgeries(t, c.played) })
		checkSabotage(f)
	}
}

func (c *campaign) play(f *faultFleet, seed int, more <-chan int) {
	var played []*round
	for open := true; open; seed, open = <-more {
		played = append(played, c.playRound(f, seed))
	}
	for _, r := range played {
		r.review()
	}
}

func (c *campaign) playRound(f *faultFleet, seed int) *round {
	r := f.newRound(seed)
	r.play()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.played = append(c.played, r)
	for _, kind := range r.kinds {
		c.struck[faultKinds[kind].name]++
	}
	if name := faultKinds[r.kinds[0]].name; len(r.kinds) == 1 { // Of two faults, either may have bitten.
		if c.struckAlone[name]++; r.bit.Load() {
			c.bite[name]++
		}
	}
	return r
}

// requireBites plays on until each kind of fault has shown in some command's result. A short one may well pass unnoticed.
func (c *campaign) requireBites(f *faultFleet) {
	const tries = 20
	next := *faultSeed + *faultRounds
	for seed := next; seed < next+tries*len(topologies)*len(faultKinds); seed++ {
		if topologyOf(seed) == 0 && c.bite[faultKinds[kindOf(seed)].name] == 0 {
			c.playRound(f, seed)
		}
	}
	for _, kind := range faultKinds {
		if c.bite[kind.name] == 0 {
			f.t.Errorf("no %s showed in any command's result", kind.name)
		}
	}
}

func (c *campaign) String() string {
	var jobs, runs, late, roles, keys int
	printed := map[history.Kind]int{}
	for _, r := range c.played {
		jobs, runs, roles = jobs+len(r.Jobs), runs+len(r.Runs), roles+len(r.Roles)-len(faultHosts)
		for _, w := range r.Keys {
			if w.End != history.Never {
				keys++
			}
		}
		for _, job := range r.Jobs {
			for _, o := range job.Printed {
				if printed[o.Kind]++; o.Kind == history.Lost && hasReturn(job, o.Host) {
					late++
				}
			}
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%d rounds: %d jobs ran %d times, amid %d changes of a grain and %d of a key\n", len(c.played), jobs, runs, roles, keys)
	fmt.Fprintf(&text, "printed outcomes: %v; %d of the lost returned later", printed, late)
	for _, kind := range faultKinds {
		fmt.Fprintf(&text, "\n%s: %d faults; %d alone in a round, of which %d showed", kind.name, c.struck[kind.name], c.struckAlone[kind.name], c.bite[kind.name])
	}
	return text.String()
}

func hasReturn(job *history.Job, host string) bool {
	for _, lookup := range job.Lookups {
		for _, o := range lookup.Outcomes {
			if o.Host == host && o.Kind == history.Returned {
				return true
			}
		}
	}
	return false
}
