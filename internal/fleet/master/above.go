package master

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/master/tree"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// newsPoll is how often a higher master is told of changes unasked. Each answer brings them too.
const newsPoll = 500 * time.Millisecond

// RegisterBranch adds the service through which salt-syndic puts this master under a higher one.
// It belongs on the control socket only, since its caller can run any job.
func (m *Master) RegisterBranch(r grpc.ServiceRegistrar) {
	wire.RegisterBranchServer(r, &branchServer{master: m})
}

type branchServer struct {
	wire.UnimplementedBranchServer
	master *Master
}

// A branch is this master's side of its link to one higher master.
type branch struct {
	master *Master
	stream wire.Branch_ServeServer
	above  string // the higher master's id

	sending sync.Mutex
	told    map[string]*wire.Member
	toldOwn *roster.Snapshot
	toldOf  *tree.View
}

func (s *branchServer) Serve(stream wire.Branch_ServeServer) error {
	b := &branch{master: s.master, stream: stream}
	ctx, cancel := context.WithCancel(stream.Context())
	var work errgroup.Group
	defer work.Wait() //nolint:errcheck // A failure to send ends the stream, and Recv gives the cause.
	defer cancel()
	work.Go(func() error {
		for poll := time.Tick(newsPoll); b.send(nil) == nil; {
			select {
			case <-poll:
			case <-ctx.Done():
				return nil
			}
		}
		return nil
	})
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		switch message := message.GetMessage().(type) {
		case *wire.FromAbove_Welcome:
			b.above = message.Welcome.GetMaster()
		case *wire.FromAbove_Warning:
			b.master.log.Warn(message.Warning, "from", b.above)
		case *wire.FromAbove_Events:
			work.Go(func() error { return b.passEvents(ctx, message.Events) })
		case *wire.FromAbove_Question:
			work.Go(func() error { return b.answer(ctx, message.Question) })
		case *wire.FromAbove_Job:
			watch, err := b.start(message.Job) // In order, so that jobs reach minions in the order that they were sent.
			work.Go(func() error { return b.report(ctx, message.Job, watch, err) })
		}
	}
}

// send sends the latest news of what is below this master, and then an answer if there is one.
func (b *branch) send(answer *wire.Answer) error {
	b.sending.Lock()
	defer b.sending.Unlock()
	if news := b.news(); news != nil {
		if err := b.stream.Send(&wire.FromBelow{Message: &wire.FromBelow_Members{Members: news}}); err != nil {
			return err
		}
	}
	if answer == nil {
		return nil
	}
	return b.stream.Send(&wire.FromBelow{Message: &wire.FromBelow_Answer{Answer: answer}})
}

// news returns what has changed since the higher master was last told, or nil.
func (b *branch) news() *wire.Members {
	m := b.master
	own, below := m.Roster.Snapshot(), m.tree.View()
	if own == b.toldOwn && below == b.toldOf {
		return nil
	}
	now, news := members(own, below), &wire.Members{MasterKey: m.Identity.Claim().Origin()}
	for id, member := range now {
		if !proto.Equal(member, b.told[id]) {
			news.Changed = append(news.Changed, member)
		}
	}
	for id := range b.told {
		if now[id] == nil {
			news.Removed = append(news.Removed, id)
		}
	}
	first := b.told == nil
	b.told, b.toldOwn, b.toldOf = now, own, below
	if !first && len(news.GetChanged())+len(news.GetRemoved()) == 0 {
		return nil
	}
	return news
}

func (b *branch) answer(ctx context.Context, question *wire.Question) error {
	m, answer := b.master, &wire.Answer{}
	patience := time.Duration(question.GetPatienceMs()) * time.Millisecond
	ctx = WithAsker(ctx, Asker{Timeout: patience})
	var err error
	switch about := question.GetAbout().(type) {
	case *wire.Question_Resolve:
		answer, err = b.resolve(ctx, about.Resolve, time.Now().Add(patience))
	case *wire.Question_Lookup:
		var record *wire.JobRecord
		if record, answer.Outcomes, err = m.Lookup(ctx, about.Lookup); record.GetOrigin() == "" {
			answer.Outcomes = nil // Another job that has the same jid.
		}
	case *wire.Question_Output:
		answer.Output, err = b.output(ctx, about.Output)
	case *wire.Question_Survey:
		answer.Nodes = m.Survey(ctx)
	}
	if err == nil && proto.Size(answer) > wire.MaxValue {
		err = errors.New("its answer is larger than 64 MiB")
	}
	if err != nil {
		answer = &wire.Answer{Error: wire.Text(err.Error())}
	}
	answer.Serial = question.GetSerial()
	return b.send(answer)
}

func unpackGroups(packed []byte) (*data.Map, error) {
	if len(packed) == 0 {
		return &data.Map{}, nil
	}
	return data.UnpackMap(packed)
}

// resolve answers with the higher master's nodegroups, never this one's.
func (b *branch) resolve(ctx context.Context, asked *wire.Resolve, until time.Time) (*wire.Answer, error) {
	groups, err := unpackGroups(asked.GetNodegroups())
	if err != nil {
		return nil, err
	}
	spec := target.Spec{Expr: "*"}
	if asked.GetTarget() != nil {
		spec = asked.GetTarget().Spec()
	}
	r, err := b.master.resolve(ctx, spec, query{groups: groups, presence: asked.GetPresence(), until: until, explain: asked.GetExplain()})
	if err != nil {
		return nil, err
	}
	answer := &wire.Answer{}
	if asked.GetTarget() == nil {
		return answer, nil
	}
	answer.Match, answer.Unknown = r.Match, r.Unknown
	answer.Notices = slices.DeleteFunc(r.Notices, func(notice string) bool { return len(r.Unknown) > 0 && notice == target.UnknownNotice(r.Unknown) })
	if !r.Target.ReadsPillar() { // An explanation quotes facts, and pillar does not flow up.
		answer.Explanations, err = r.Explain()
	}
	return answer, err
}

// start runs a higher master's job, under its jid, on the ids that it names and no others.
func (b *branch) start(job *wire.Forward) (*jobs.Watch, error) {
	m := b.master
	groups, err := unpackGroups(job.GetNodegroups())
	if err != nil {
		return nil, err
	}
	order := jobs.Order{
		JID: job.GetJid(), Origin: b.above, Followed: job.GetFollowed(), Spec: job.GetTarget().Spec(), Nodegroups: job.GetNodegroups(),
		Calls: job.GetCalls(), User: job.GetUser(), Timeout: time.Duration(job.GetTimeoutMs()) * time.Millisecond,
	}
	if order.Target, err = target.Parse(order.Spec, groups); err != nil {
		return nil, err
	}
	if job.GetWave() {
		return b.startWave(job, order)
	}
	if err := b.checkNew(order, job.GetIds(), job.GetKeyTags()); err != nil {
		return nil, err
	}
	own, below := m.Roster.Snapshot(), m.tree.View()
	for i, id := range job.GetIds() {
		switch minion := pick(id, own, below); {
		case minion == nil || jobs.KeyTag(minion.Key) != job.GetKeyTags()[i]:
			order.Settled = append(order.Settled, &wire.Outcome{Id: id, Kind: wire.Outcome_NOT_CONNECTED})
		case minion.Via == "" && order.Target.Match(minion.Facts) != target.Yes:
			order.Settled = append(order.Settled, &wire.Outcome{Id: id, Kind: wire.Outcome_LEFT})
		default:
			order.Minions = append(order.Minions, minion)
		}
	}
	return m.start(order)
}

func (b *branch) checkNew(order jobs.Order, ids []string, keyTags []uint64) error {
	if known, err := b.master.Jobs.Knows(order.JID); known || err != nil {
		return errors.Join(errors.New("its jid is already in use"), err)
	}
	if len(order.Calls) == 0 || len(ids) != len(keyTags) || !slices.IsSorted(ids) {
		return errors.New("it is malformed")
	}
	return nil
}

// startWave sends a rollout of a higher master's to some more of its minions. The first wave records it.
func (b *branch) startWave(job *wire.Forward, order jobs.Order) (*jobs.Watch, error) {
	m := b.master
	record, err := m.Jobs.Recorded(order.JID)
	if err == nil && (record.GetRollout() == nil || record.GetOrigin() != b.above) {
		if err = b.checkNew(order, job.GetAllIds(), job.GetAllKeyTags()); err == nil {
			order.Rollout = &wire.Rollout{}
			err = m.Jobs.HoldFor(order, job.GetAllIds(), job.GetAllKeyTags())
		}
	}
	if err != nil {
		return nil, err
	}
	watch := m.Jobs.NewWatch(order.JID, len(job.GetIds()))
	return watch, m.Jobs.Release(jobs.Wave{
		JID: order.JID, IDs: job.GetIds(), Target: order.Target, Nodegroups: order.Nodegroups, Timeout: cmp.Or(order.Timeout, m.Config.Timeout),
		Locate: m.locator(), Watch: watch,
	})
}

// report passes a job's outcomes up. If the link ends first the job goes on, and a lookup fetches them.
func (b *branch) report(ctx context.Context, job *wire.Forward, watch *jobs.Watch, refusal error) error {
	send := func(outcomes []*wire.Outcome) error {
		b.sending.Lock()
		defer b.sending.Unlock()
		return b.stream.Send(&wire.FromBelow{Message: &wire.FromBelow_Report{Report: &wire.Report{Jid: job.GetJid(), Outcomes: outcomes}}})
	}
	if refusal != nil {
		b.master.log.Error("a higher master's job was not sent", "jid", job.GetJid(), "error", refusal)
		unsent := make([]*wire.Outcome, len(job.GetIds()))
		for i, id := range job.GetIds() {
			unsent[i] = &wire.Outcome{Id: id, Kind: wire.Outcome_NOT_CONNECTED}
		}
		return send(unsent)
	}
	defer watch.Close()
	if err := send(nil); err != nil {
		return err
	}
	if err := watch.Each(ctx, send); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
