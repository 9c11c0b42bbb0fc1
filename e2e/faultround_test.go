package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/brine-fleet/brine/e2e/history"
)

// healPatience is how long a command may take, and a fleet to be whole again after its faults.
const healPatience = 120 * time.Second

// A round is a few seconds of work and faults, on a fleet that is healthy before and after.
type round struct {
	*faultFleet
	history.History
	seed   int
	random *rand.Rand
	began  time.Time
	kinds  []int // of its faults
	filled *site // whose disk it fills

	commands sync.WaitGroup
	bit      atomic.Bool // a fault has shown in a command's result
	mu       sync.Mutex  // for the history, while commands run
	padding  map[string]int
}

func (f *faultFleet) newRound(seed int) *round {
	return &round{
		faultFleet: f, History: history.History{Hosts: faultHosts}, seed: seed, random: rand.New(rand.NewPCG(uint64(seed), 0)),
		began: time.Now().Round(0), padding: map[string]int{},
	}
}

func (r *round) now() time.Duration { return time.Since(r.began) }

func (r *round) record(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *round) note(format string, args ...any) {
	r.record(func() { r.Notes = append(r.Notes, history.Note{At: r.now(), Text: fmt.Sprintf(format, args...)}) })
}

func (r *round) play() {
	r.forgetLogs()
	var at time.Duration
	for _, step := range r.plan() {
		time.Sleep(step.at - at) // A busy machine stretches the round, and shortens no fault.
		at = step.at
		step.do()
	}
	r.commands.Wait()
	r.awaitKeys()
	r.restore()
	r.requireSound(r.verdict())
}

// await fails the round unless the fleet gets somewhere unaided. It only starts a daemon that has
// refused to start on a full disk, as a service manager would.
func (r *round) await(what string, done func() bool) {
	if !poll(healPatience, func() bool {
		for _, s := range r.sites() {
			if !s.Running() && r.filled != nil && s.Dir == r.filled.Dir {
				r.note("%s has ended, and is started again", s.name)
				r.restart(s)
			} else if !s.Running() {
				r.fail("%s has ended by itself: %v", s.name, s.Wait())
			}
		}
		return done()
	}) {
		for _, master := range r.masters {
			master.Signal(syscall.SIGQUIT) // Its log then shows where each goroutine is.
			_ = master.Wait()
		}
		r.fail("gave up waiting until %s", what)
	}
}

// awaitKeys records every master's keys.
func (r *round) awaitKeys() {
	for _, master := range r.masters {
		r.await(master.name+" lists its keys", func() bool { return r.readKeys(master).exit == 0 })
	}
}

// restore brings the fleet to where every history starts.
func (r *round) restore() {
	front := r.fronts[r.seed%len(r.fronts)]
	if r.cluster != nil {
		r.await("the cluster is healthy", func() bool { return r.run(front, "salt-run", "cluster.status").exit == 0 })
	}
	everyoneDoes := func(words ...string) bool {
		got := r.run(front, append([]string{"salt", "--out=jsonl", "-L", strings.Join(faultHosts, ",")}, words...)...)
		if strings.Contains(got.stdout, "No such minion") {
			r.acceptAll()
		}
		return got.exit == 0 && got.stderr == ""
	}
	// The ping is first, so that no change of role is left on its way by a failed attempt.
	r.await("every minion answers", func() bool { return everyoneDoes("test.ping") })
	began := r.now()
	r.await("every minion has its first role", func() bool { return everyoneDoes("grains.setval", "role", history.FirstRole) })
	for _, host := range faultHosts {
		r.Roles = append(r.Roles, history.Write{Span: history.Span{Start: began, End: r.now()}, Host: host, Value: history.FirstRole, Known: true})
	}
}

func (r *round) acceptAll() {
	r.Keys = append(r.Keys, history.Write{Span: history.Span{Start: r.now(), End: history.Never}, Host: spareHost, Value: history.Accepted})
	for _, master := range r.masters {
		if r.run(master, "salt-key", "-A", "-y"); r.cluster != nil {
			break
		}
	}
}

// verdict looks up jobs until time can mend nothing that is wrong.
func (r *round) verdict() (violations []history.Violation) {
	poll(healPatience, func() bool {
		var looked []*history.Job
		for _, v := range r.check() {
			if v.MayPass && !slices.Contains(looked, v.Job) {
				r.lookUp(v.Job)
				looked = append(looked, v.Job)
			}
		}
		violations = r.check()
		return len(violations) == 0 || slices.ContainsFunc(violations, func(v history.Violation) bool { return !v.MayPass })
	})
	return violations
}

func (r *round) check() []history.Violation {
	r.readLedger()
	return history.Check(&r.History)
}

// review checks a round again when its fleet has been through all the others, which may have run one of
// its jobs again, or lost one. It looks up one job afresh.
func (r *round) review() {
	if i := slices.IndexFunc(r.Jobs, func(j *history.Job) bool { return len(j.Lookups) > 0 }); i >= 0 {
		r.lookUp(r.Jobs[i])
	}
	r.requireSound(r.verdict())
}

func (r *round) requireSound(violations []history.Violation) {
	if len(violations) > 0 {
		r.fail("%q", violations)
	}
}

func (r *round) fail(format string, args ...any) {
	r.t.Logf("the history of seed %d, from %s:\n%s", r.seed, r.began.Format(time.StampMilli), &r.History)
	for _, s := range r.sites() {
		if r.cluster == nil || s.fleet == nil { // A cluster prints its members' logs itself.
			r.t.Logf("the log of %s:\n%s", s.name, s.Log())
		}
	}
	r.t.Fatalf("seed %d: %s\nto play it again: go test ./e2e -run TestFaultRounds -rounds 1 -seed %[1]d", r.seed, fmt.Sprintf(format, args...))
}
