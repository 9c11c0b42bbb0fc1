package master

import (
	"context"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/master/feed"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// Minions push the output of a followed job to their own master. Other masters, and followers,
// ask for it, so nothing is queued for one that is slow.

const (
	// followIdle is how long after its last reader a job is still followed.
	followIdle = 15 * time.Second
	// subscribeEvery spaces out the search for sessions that have yet to send a job's output.
	subscribeEvery = 500 * time.Millisecond
	// pullPatience is how long another master may hold a follower up.
	pullPatience = 2 * time.Second
	// maxPulls bounds the replies that are taken from one master at a time.
	maxPulls = 64
)

// A followTable holds the jobs that are followed.
type followTable struct {
	mu   sync.Mutex
	jobs map[string]*followed
}

type followed struct {
	*feed.Feed
	idle *time.Timer

	// The table's lock guards these.
	asked      map[*session]bool // true once it has answered
	subscribed time.Time

	pulling   sync.Mutex
	positions sync.Map // by other master
}

// open needs the table's lock.
func (t *followTable) open(jid string) *followed {
	if f := t.jobs[jid]; f != nil {
		return f
	}
	f := &followed{Feed: feed.New(), asked: map[*session]bool{}}
	f.idle = time.AfterFunc(followIdle, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.jobs[jid] == f {
			delete(t.jobs, jid)
		}
	})
	if t.jobs == nil {
		t.jobs = map[string]*followed{}
	}
	t.jobs[jid] = f
	return f
}

// wants reports whether a session that is being sent a job should send its output.
func (t *followTable) wants(job *wire.JobRecord, s *session) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !job.GetFollowed() && t.jobs[job.GetJid()] == nil {
		return false
	}
	t.open(job.GetJid()).asked[s] = false
	return true
}

// takeOutput tells a minion to stop once no one follows its job.
func (s *session) takeOutput(output *wire.Output) {
	t := &s.master.follows
	t.mu.Lock()
	defer t.mu.Unlock()
	if f := t.jobs[output.GetJid()]; f != nil {
		if _, asked := f.asked[s]; asked {
			f.asked[s] = true
			f.Put(s.peer.ID, output, true)
			return
		}
	}
	s.follow(&wire.Follow{Jid: wire.Clip(output.GetJid(), wire.MaxName), Stop: true})
}

func (s *session) follow(request *wire.Follow) {
	s.out.send(&wire.FromMaster{Message: &wire.FromMaster_Follow{Follow: request}})
}

// subscribe keeps a job followed, and asks the sessions that run it and have not answered.
func (m *Master) subscribe(jid string) *followed {
	t := &m.follows
	t.mu.Lock()
	f := t.open(jid)
	f.idle.Reset(followIdle)
	due := time.Since(f.subscribed) >= subscribeEvery
	if due {
		f.subscribed = time.Now()
	}
	if t.mu.Unlock(); !due {
		return f
	}
	for _, id := range m.Jobs.Acknowledged(jid) {
		if s := m.sessions.get(id); s != nil {
			t.mu.Lock()
			if !f.asked[s] {
				f.asked[s] = false
				s.follow(&wire.Follow{Jid: jid})
			}
			t.mu.Unlock()
		}
	}
	return f
}

// Output returns some of a job's output after a position, from all its minions, wherever they are connected.
// Read until there is no More, it holds all that a minion sent before an outcome that the caller has.
func (m *Master) Output(ctx context.Context, request *wire.OutputRequest) *wire.OutputReply {
	jid := request.GetJid()
	f := m.subscribe(jid)
	if reply := f.Read(request.GetAfter(), false); reply.GetMore() {
		return reply
	}
	f.pulling.Lock()
	defer f.pulling.Unlock()
	ctx, cancel := context.WithTimeout(ctx, pullPatience)
	defer cancel()
	var pulls sync.WaitGroup
	if m.member != nil {
		for _, run := range m.member.node.Runs() {
			pulls.Go(func() {
				f.pull(jid, "member "+run, func(request *wire.OutputRequest) *wire.OutputReply {
					reply, _ := m.member.node.Ask(ctx, run, &wire.Errand{Task: &wire.Errand_Output{Output: request}})
					return reply.GetOutput()
				})
			})
		}
	}
	for _, syndic := range m.tree.Linked() {
		pulls.Go(func() {
			f.pull(jid, "syndic "+syndic, func(request *wire.OutputRequest) *wire.OutputReply {
				return m.tree.Output(ctx, syndic, request, pullPatience)
			})
		})
	}
	pulls.Wait()
	return f.Read(request.GetAfter(), false)
}

// pull takes in what another master has. If that does not answer, the next pull goes on from the same place.
func (f *followed) pull(jid, source string, ask func(*wire.OutputRequest) *wire.OutputReply) {
	for range maxPulls {
		stored, _ := f.positions.Load(source)
		after, _ := stored.(*wire.FeedPosition)
		reply := ask(&wire.OutputRequest{Jid: jid, After: after})
		if reply == nil {
			return
		}
		for _, output := range reply.GetOutput() {
			f.Put(output.GetId(), output, false)
		}
		if f.positions.Store(source, reply.GetPosition()); !reply.GetMore() {
			return
		}
	}
}

// output answers a higher master, about its own jobs only.
func (b *branch) output(ctx context.Context, request *wire.OutputRequest) (*wire.OutputReply, error) {
	record, err := b.master.Jobs.Recorded(request.GetJid())
	if record == nil || record.GetOrigin() != b.above {
		return nil, err
	}
	return b.master.Output(ctx, request), nil
}
