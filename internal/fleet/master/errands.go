package master

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/cluster"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// handoverIDs keeps an errand within a message, however long the ids are.
const handoverIDs = 2000

var errNoSession = errors.New("the minion is not connected")

// An otherMember is one run of another member, as the relay to the minions that it holds.
type otherMember struct {
	*member
	run string
}

// Forward implements roster.Relay. Outcomes come through the job log, so the only report is the acknowledgement.
func (o *otherMember) Forward(job *wire.Forward) bool {
	if !slices.Contains(o.node.Runs(), o.run) {
		return false
	}
	for ids := range slices.Chunk(job.GetIds(), handoverIDs) {
		go o.handOver(&wire.Forward{Jid: job.GetJid(), Ids: ids, Target: job.GetTarget(), Nodegroups: job.GetNodegroups(), TimeoutMs: job.GetTimeoutMs(), Wave: job.GetWave(), Repeat: job.GetRepeat()})
	}
	return true
}

func (o *otherMember) handOver(job *wire.Forward) {
	kind, reason := wire.Outcome_RUNNING, ""
	if _, err := o.node.Ask(o.master.life, o.run, &wire.Errand{Task: &wire.Errand_Job{Job: job}}); errors.Is(err, cluster.ErrUndelivered) {
		kind = wire.Outcome_NOT_CONNECTED
	} else if err != nil {
		kind, reason = wire.Outcome_LOST, wire.Text("Its master did not confirm the job: "+err.Error()+".")
	}
	report := &wire.Report{Jid: job.GetJid()}
	for _, id := range job.GetIds() {
		report.Outcomes = append(report.Outcomes, &wire.Outcome{Id: id, Kind: kind, Reason: reason})
	}
	o.master.Jobs.Relayed(o, report)
}

// ask sends an errand to the member that holds a minion's session.
func (c *member) ask(ctx context.Context, minion *roster.Minion, errand *wire.Errand) error {
	if c == nil || minion.Relay == nil {
		return errNoSession
	}
	_, err := c.node.Ask(ctx, minion.Run, errand)
	return err
}

// FetchGrains returns when a connected minion has collected its grains again, and they are stored.
func (m *Master) FetchGrains(ctx context.Context, minion *roster.Minion) error {
	if minion.Session != nil {
		return minion.Session.FetchGrains(ctx)
	}
	return m.member.ask(ctx, minion, &wire.Errand{Task: &wire.Errand_FetchGrains{FetchGrains: minion.ID}})
}

// FetchMine returns when a connected minion has run its mine functions again, and they are stored.
func (m *Master) FetchMine(ctx context.Context, minion *roster.Minion) error {
	if minion.Session != nil {
		return minion.Session.FetchMine(ctx)
	}
	return m.member.ask(ctx, minion, &wire.Errand{Task: &wire.Errand_FetchMine{FetchMine: minion.ID}})
}

func (c *member) runningElsewhere(jid string) []string {
	return c.askAll(&wire.Errand{Task: &wire.Errand_Running{Running: jid}})
}

// askAll gathers what the other members say is running. It leaves out one that does not answer: its minions are as good as lost.
func (c *member) askAll(errand *wire.Errand) (running []string) {
	for _, run := range c.node.Runs() {
		reply, _ := c.node.Ask(c.master.life, run, errand)
		running = append(running, reply.GetRunning()...)
	}
	return running
}

// claim is sessionTable.claim for the rest of the cluster.
func (c *member) claim(ctx context.Context, newcomer *session) error {
	if c == nil {
		return nil
	}
	m, p := c.master, newcomer.peer
	if m.catchUp(ctx) != nil {
		return errNotServing
	}
	m.Reactor.AwaitReady(ctx)
	if minion := m.Roster.Get(p.ID); minion != nil && minion.Relay != nil {
		// If the holder's member cannot be reached, it ends the session when it sees this one in the store.
		reply, _ := c.node.Ask(ctx, minion.Run, &wire.Errand{Task: &wire.Errand_Challenge{Challenge: p.ID}})
		if reply.GetHolder() != "" {
			return m.refuseClone(p, reply.GetHolder())
		}
	}
	if newcomer.run != c.run() {
		return errNotServing
	}
	return ctx.Err()
}

// Do implements cluster.Host.
func (c *member) Do(ctx context.Context, errand *wire.Errand) (*wire.ErrandReply, error) {
	m, reply := c.master, &wire.ErrandReply{}
	withSession := func(id string, do func(*session, context.Context) error) error {
		if err := m.store.Sync(ctx); err != nil { // The asker may have just cleared what is to be fetched.
			return err
		}
		if s := m.sessions.get(id); s != nil {
			return do(s, ctx)
		}
		return errNoSession
	}
	var err error
	switch task := errand.GetTask().(type) {
	case *wire.Errand_Job:
		err = c.adopt(task.Job)
	case *wire.Errand_Running:
		reply.Running = m.Jobs.Running(task.Running)
	case *wire.Errand_Active:
		reply.Running = m.activeHere()
	case *wire.Errand_Challenge:
		if s := m.sessions.get(task.Challenge); s != nil && s.survivesChallenge(ctx) {
			reply.Holder = s.peer.Address
		} else {
			err = m.store.Sync(ctx) // Its absence must be stored before the newcomer's presence is.
		}
	case *wire.Errand_FetchGrains:
		err = withSession(task.FetchGrains, (*session).FetchGrains)
	case *wire.Errand_FetchMine:
		err = withSession(task.FetchMine, (*session).FetchMine)
	case *wire.Errand_RefreshPillar:
		err = m.pillars.refresh(task.RefreshPillar).wait(ctx)
	case *wire.Errand_Output:
		reply.Output = m.subscribe(task.Output.GetJid()).Read(task.Output.GetAfter(), true)
	case *wire.Errand_Cancel:
		err = m.Rollouts.CancelHere(ctx, task.Cancel.GetJid(), task.Cancel.GetUser())
	case *wire.Errand_AdoptKey:
		err = m.adoptKey(task.AdoptKey)
	case *wire.Errand_AnnounceKeyMs:
		reply.Running = m.announceKey(ctx, time.Duration(task.AnnounceKeyMs)*time.Millisecond)
	default:
		err = errors.New("the other member runs an older version of Brine")
	}
	return reply, err
}

func (c *member) adopt(job *wire.Forward) error {
	groups, err := unpackGroups(job.GetNodegroups())
	if err != nil {
		return err
	}
	w := jobs.Wave{JID: job.GetJid(), IDs: job.GetIds(), Timeout: time.Duration(job.GetTimeoutMs()) * time.Millisecond, Repeat: job.GetRepeat()}
	switch w.Target, err = target.Parse(job.GetTarget().Spec(), groups); {
	case err != nil:
		return err
	case job.GetWave():
		return c.master.Jobs.AdoptWave(w)
	case w.Repeat:
		return c.master.Jobs.AdoptResent(w)
	}
	return c.master.Jobs.Adopt(w.JID, w.IDs, w.Target, w.Timeout)
}
