package stock

import (
	"context"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A stock minion never says that a job has died. So it is asked about each that is out, this often,
// and a job that it does not have twice running is lost. Once is not enough: its return may be on the way.
const (
	checkEvery = 5 * time.Second
	maxMisses  = 2

	maxAdopted = 100
)

// A job is out on a session.
type job struct {
	calls []call // without arguments; nil for a job from before the session
	check *time.Timer
}

// A StandIn does the work of a function that Brine's minions have and Salt's lack, by calling others on the minion.
type StandIn func(ctx context.Context, minion Remote, args fn.Args) (fn.Result, error)

// A Remote is a stock minion, for a StandIn.
type Remote struct {
	Call   func(function string, args fn.Args) (fn.Result, error)
	Files  func(env string) (files.Source, error) // what the minion is served
	Notify func(notice string)
}

func (s *session) sendJob(sent *wire.Job) {
	jid := sent.GetJid()
	var calls, names []call
	for _, encoded := range sent.GetCalls() {
		args, err := encoded.Args()
		if err != nil {
			s.giveUp(jid, err.Error())
			return
		}
		calls, names = append(calls, call{encoded.GetFunction(), args}), append(names, callOf(encoded.GetFunction()))
	}
	if standIn := s.server.StandIns[calls[0].function]; standIn != nil && len(calls) == 1 {
		s.server.workers.start(func() { s.standIn(jid, standIn, calls[0].Args) })
	} else {
		s.watch(jid, names)
		if err := s.sub.publish(s.account.id, jobOf(jid, sent.GetUser(), calls)); err != nil {
			s.sub.end(err)
		}
	}
	s.sub.ping(func() { s.tell(&wire.FromMinion{Message: &wire.FromMinion_Started{Started: jid}}) })
}

func (s *session) standIn(jid string, standIn StandIn, args fn.Args) {
	var notices []string
	minion := Remote{Files: s.server.Transfers.Source, Notify: func(notice string) { notices = append(notices, notice) }}
	minion.Call = func(function string, args fn.Args) (fn.Result, error) {
		calls := []call{{function, args}}
		answer, err := s.sub.run(s.account.id, 0, calls...)
		if err != nil {
			return fn.Result{}, err
		}
		return answer.result(calls), nil
	}
	result, err := standIn(s.ctx, minion, args)
	if err != nil {
		result = fn.Result{Value: "ERROR: " + err.Error(), Retcode: 1}
	}
	if s.ctx.Err() == nil {
		s.store(&wire.Return{Jid: jid, Result: wire.NewResult(result, notices)})
	}
}

// adopt watches a job that the minion was running when it was bound.
func (s *session) adopt(jid string) {
	if len(s.jobs) < maxAdopted && !strings.HasPrefix(jid, errandPrefix) {
		s.watch(jid, nil)
	}
}

func (s *session) watch(jid string, calls []call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs[jid] = &job{calls: calls, check: time.AfterFunc(checkEvery, func() {
		s.server.workers.start(func() { s.checkOn(jid) })
	})}
}

// unwatch returns nil if the job is not out.
func (s *session) unwatch(jid string) *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.jobs[jid]
	if j != nil {
		j.check.Stop()
		delete(s.jobs, jid)
	}
	return j
}

func (s *session) isOut(jid string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.jobs[jid] != nil
}

func (s *session) checkOn(jid string) {
	for misses := 0; s.isOut(jid); {
		found, err := s.ask(callOf("saltutil.find_job", jid))
		if misses++; loadOf(found).Len() > 0 {
			misses = 0
		}
		why := "Its process on the minion ended without a return."
		if err != nil {
			why = "The minion is connected, but " + err.Error() + "."
		}
		if s.ctx.Err() == nil && (err != nil || misses == maxMisses) && s.unwatch(jid) != nil {
			s.giveUp(jid, why)
		}
		if !sleep(s.ctx, checkEvery) {
			return
		}
	}
}

func (s *session) giveUp(jid, why string) { s.store(&wire.Return{Jid: jid, Unfinished: why}) }

// store keeps trying, since the minion will not send the return again.
func (s *session) store(ret *wire.Return) {
	for s.server.Master.Return(context.WithoutCancel(s.ctx), ret) != nil {
		if !sleep(s.server.life, checkEvery) {
			s.server.Log.Error("a Salt minion's return could not be stored", "minion", s.account.id, "jid", ret.GetJid())
			return
		}
	}
}
