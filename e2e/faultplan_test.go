package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/brine-fleet/brine/e2e/history"
)

// A fault is one thing that goes wrong, and is then put right.
type fault struct {
	victim       *site
	what         string
	strike, heal func()
}

type faultKind struct {
	name   string
	choose func(*round) fault
}

var faultKinds = []faultKind{
	{"kill", (*round).kill},
	{"clock jump", (*round).jumpClock},
	{"partition", (*round).partition},
	{"half-open link", (*round).halfOpen},
	{"pause", (*round).pause},
	{"full disk", (*round).fillDisk},
}

// topologyOf and kindOf take turns, so that any 18 seeds in a row have each kind in each topology.
func topologyOf(seed int) int { return seed % len(topologies) }
func kindOf(seed int) int     { return (seed/len(topologies) + 2*topologyOf(seed)) % len(faultKinds) }

// victim draws a daemon. Half of the time it is a master.
func (r *round) victim(others ...*site) *site {
	return draw(r, draw(r, r.masters, slices.Concat(r.minions, others))...)
}

func (r *round) kill() fault {
	s, signal := r.victim(r.syndics...), draw(r, syscall.SIGKILL, syscall.SIGKILL, syscall.SIGKILL, syscall.SIGTERM)
	r.Crashed = append(r.Crashed, s.name)
	return fault{s, signal.String(), func() { s.Signal(signal) }, func() { r.restart(s) }}
}

func (r *round) restart(s *site) {
	_ = s.Stop() // It reports the signal.
	must(r.t, s.Start())
}

func (r *round) pause() fault {
	s := r.victim(r.syndics...)
	return fault{s, "paused", func() { s.Signal(syscall.SIGSTOP) }, func() { s.Signal(syscall.SIGCONT) }}
}

func (r *round) fillDisk() fault {
	s := r.victim()
	r.filled = s
	return fault{s, "disk full", s.disk.Fill, s.disk.Free}
}

// jumpClock stays within keep_jobs_seconds, past which jobs are rightly removed.
func (r *round) jumpClock() fault {
	s, jump := r.victim(), draw(r, 1, -1)*draw(r, int(time.Minute), int(10*time.Minute), int(20*time.Hour))
	shift := time.Duration(jump)
	strike := func() {
		must(r.t, os.Symlink(shift.String(), s.clock()))
		if len(r.kinds) == 1 { // Another fault could hold up the answer.
			r.readClock(s, shift)
		}
	}
	return fault{s, "clock off by " + shift.String(), strike, func() { must(r.t, os.Remove(s.clock())) }}
}

// readClock notes whether a daemon believes a jump. If all is well, nothing else shows one.
func (r *round) readClock(s *site, shift time.Duration) {
	at, words := r.fronts[0], []string{"salt", s.name}
	if s.fleet != nil {
		at, words = s, []string{"salt-run", "salt.cmd"}
	}
	got := r.run(at, append(words, "status.time", "at %s", "--out=newline_values_only")...)
	seconds, err := strconv.ParseInt(strings.TrimSpace(strings.TrimPrefix(got.stdout, "at ")), 10, 64)
	if err == nil && (time.Until(time.Unix(seconds, 0))-shift).Abs() < shift.Abs()/2 {
		r.bit.Store(true)
	}
}

func forAll(links []*relay, do func(*relay)) func() {
	return func() {
		for _, link := range links {
			do(link)
		}
	}
}

// linked draws a daemon and some of its links, or none for a cluster's member, whose own network is to be cut.
func (r *round) linked() (*site, []*relay) {
	s := r.victim(r.syndics...)
	switch {
	case s.fleet == nil:
		return s, s.uplinks
	case r.cluster != nil:
		return s, nil
	}
	return s, s.downlinks
}

func (r *round) partition() fault {
	s, links := r.linked()
	if links == nil {
		return r.cutMember(s, "in", "out")
	}
	return fault{s, "links stalled", forAll(links, (*relay).stall), forAll(links, (*relay).resume)}
}

func (r *round) halfOpen() fault {
	s, links := r.linked()
	if links == nil {
		return r.cutMember(s, draw(r, "in", "out"))
	}
	return draw(r,
		fault{s, "links closed on the master's side only", forAll(links, (*relay).dropMasterSide), func() {}},
		fault{s, "links closed on the minion's side only", forAll(links, (*relay).dropMinionSide), func() {}},
		fault{s, "links discard all", forAll(links, (*relay).blackhole), forAll(links, (*relay).heal)})
}

// cutMember parts a member from everyone, from the other members, or from one of them.
func (r *round) cutMember(s *site, directions ...string) fault {
	member := slices.Index(r.masters, s)
	from := draw(r, everyHost, everyMember, memberHost((member+1)%len(r.masters)))
	return fault{s, fmt.Sprintf("packets %v dropped for %s", directions, from),
		func() { r.cluster.cut(member, from, directions...) }, func() { r.cluster.mend(member) }}
}

// A step is something to do at a time in a round.
type step struct {
	at time.Duration
	do func()
}

func (r *round) between(low, high time.Duration) time.Duration {
	return low + time.Duration(r.random.Int64N(int64(high-low)))
}

// plan draws all that a round does. It depends on nothing but the seed.
func (r *round) plan() (steps []step) {
	const strikes, ms = 300 * time.Millisecond, time.Millisecond
	kinds := []int{kindOf(r.seed)}
	if r.random.IntN(4) == 0 {
		kinds = append(kinds, (kinds[0]+1+r.random.IntN(len(faultKinds)-1))%len(faultKinds))
	}
	turns := []time.Duration{} // when something strikes or heals
	for i, kind := range kinds {
		f, from := faultKinds[kind].choose(r), strikes+time.Duration(i)*r.between(0, 800*ms)
		lasts := r.between(100*ms, 1200*ms)
		if outlasts := r.random.IntN(5) < 2 && faultKinds[kind].name != "clock jump"; outlasts && r.cluster != nil && f.victim.fleet != nil {
			lasts += 4500 * ms // the other members' patience
		} else if outlasts {
			lasts += 2000 * ms // a session's
		}
		steps = append(steps,
			step{from, func() { r.note("FAULT %s: %s", f.victim.name, f.what); f.strike() }},
			step{from + lasts, func() { f.heal(); r.note("HEALED %s: %s", f.victim.name, f.what) }})
		steps = append(steps, step{from + 50*ms, r.inBackground(r.drawJobOn(history.Target{}))})
		turns, r.kinds = append(turns, from, from+lasts), append(r.kinds, kind)
	}

	// Half of the work starts just before a turn, so that it is under way then.
	end := slices.Max(turns) + 100*ms
	add := func(count int, next func() func()) {
		for range count {
			at, do := draw(r, r.between(0, end), draw(r, turns...)-r.between(0, 40*ms)), next()
			steps = append(steps, step{at, r.inBackground(do)})
		}
	}
	add(5, r.drawJob)
	add(3, r.drawRoleChange)
	if r.random.IntN(2) == 0 {
		add(1, r.drawKeyChanges)
	}
	slices.SortStableFunc(steps, func(a, b step) int { return int(a.at - b.at) })
	return steps
}

func (r *round) inBackground(do func()) func() { return func() { r.commands.Go(do) } }

func (r *round) drawJob() func() {
	role := draw(r, "a", "a", "b")
	return r.drawJobOn(draw(r, history.Target{}, history.Target{Prefix: "web"}, history.Target{List: []string{draw(r, faultHosts...), "nobody"}},
		history.Target{Role: role}, history.Target{Role: role}, history.Target{Prefix: "db", Role: role, NotRole: true}))
}

func (r *round) drawJobOn(target history.Target) func() {
	j := jobOrder{
		at: draw(r, r.fronts...), target: target, seconds: draw(r, 0, 0, 0, 0.05, 0.3, 0.8), padding: 1,
		flags: draw(r, nil, nil, nil, nil, []string{"--async"}, []string{"--batch=2"}),
	}
	switch size := r.random.IntN(100); {
	case size < 10 && target.List != nil: // Several messages of the store, and more than a journal has in reserve.
		j.padding = 1100 << 10
	case size < 10: // Offered before it is sent.
		j.padding = 20 << 10
	}
	job := r.newJob(j.target)
	return func() { r.sendJob(job, j) }
}

func (r *round) drawRoleChange() func() {
	at, minion, role := draw(r, r.fronts...), draw(r, r.minions...), draw(r, "a", "b", "b")
	return draw(r, func() { r.setRole(at, minion.name, role) }, func() { r.editRole(minion, role) })
}

// drawKeyChanges deletes the spare minion's key, and mostly accepts it again once it has been offered.
func (r *round) drawKeyChanges() func() {
	holders := slices.DeleteFunc(slices.Clone(r.masters), func(s *site) bool { return !slices.Contains(s.holds, spareHost) })
	first, second, accepts := draw(r, holders...), draw(r, holders...), r.random.IntN(3) > 0
	return func() {
		if r.changeKey(first, "-d", history.NotAccepted); accepts {
			time.Sleep(700 * time.Millisecond)
			r.changeKey(second, "-a", history.Accepted)
		}
	}
}

func draw[T any](r *round, from ...T) T { return pick(r.random, from) }
