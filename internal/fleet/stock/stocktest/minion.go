// Package stocktest is a stand-in for a stock salt-minion, for tests and benchmarks of a master.
//
// It sends what Salt sends, checks what Salt checks, and keeps Salt's timeouts, but runs only a few
// functions. Run does all that a daemon does; the other methods are its steps, for a test to take singly
// or to get wrong on purpose.
package stocktest

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/stock/saltcrypt"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	rememberedJobs = 100
	reconnectWait  = 100 * time.Millisecond // the least that Salt was seen to take
)

// A Minion is one stand-in. Its fields must not change once it is in use.
type Minion struct {
	ID       string
	Address  string // of the master's ret_port
	Identity *Identity

	Protocol       int            // 2 or 3; zero means 3
	Hash           string         // of the RSA algorithms: "SHA224" in FIPS mode; empty means "SHA1"
	MasterKey      *rsa.PublicKey // nil to pin the first one seen
	Filtering      bool           // zmq_filtering
	CheckPublishes bool           // sign_pub_messages
	AcceptanceWait time.Duration  // acceptance_wait_time
	ReconnectWait  time.Duration  // between tries of the publish port

	// Thrifty saves two of the four private RSA operations of a start, for a swarm that shares a machine
	// with its master: the returned token goes unchecked, and an Identity unwraps each publish key once.
	Thrifty bool

	// Grains returns the grains, apart from the id. It may be nil.
	Grains func() *data.Map

	// Functions adds to those of execute, or replaces them. An error fails the job.
	Functions map[string]func(ctx context.Context, args []data.Value) (data.Value, error)

	// OnFrames sees all that reaches the subscriber, before any filter. It may be nil.
	OnFrames func(frames [][]byte)

	signingIn   sync.Mutex
	signIns     atomic.Int64
	credentials atomic.Pointer[Credentials]
	running     sync.Map // by jid
	idle        atomic.Pointer[Socket]
}

func (m *Minion) protocol() int { return cmp.Or(m.Protocol, 3) }

func (m *Minion) algorithmNames() *data.Map {
	hash := cmp.Or(m.Hash, "SHA1")
	return data.MapOf("enc_algo", "OAEP-"+hash, "sig_algo", "PKCS1v15-"+hash)
}

func (m *Minion) algorithms() saltcrypt.Algorithms {
	algorithms, _ := saltcrypt.ParseAlgorithms("OAEP-"+m.Hash, "PKCS1v15-"+m.Hash) // The zero value is SHA-1.
	return algorithms
}

func (m *Minion) grains() *data.Map {
	grains := data.MapOf("id", m.ID, "saltversion", map[int]string{2: "3006.0", 3: "3007.14"}[m.protocol()])
	if m.Grains != nil {
		grains.Update(m.Grains())
	}
	return grains
}

// Run starts as a minion does, and runs jobs until ctx ends; then it hangs up like one that was killed.
// It returns early if the master rejects it, or says something that would break a real one.
func (m *Minion) Run(ctx context.Context) error {
	if err := m.run(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

func (m *Minion) run(ctx context.Context) error {
	defer m.Close()
	var jobs sync.WaitGroup
	defer jobs.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := m.signInAgain(ctx, m.Credentials()); err != nil {
		return err
	}
	subscriber, err := m.subscribePatiently(ctx)
	if err != nil {
		return err
	}
	defer func() { subscriber.Close() }()
	// Publishes wait while a minion starts.
	if err := m.announce(ctx); err != nil {
		return err
	}
	var started []string
	for {
		job, err := subscriber.Next(ctx)
		if errors.As(err, new(noAnswer)) {
			again, err := m.subscribePatiently(ctx)
			if err != nil {
				return err
			}
			subscriber = again
			continue
		}
		if err != nil {
			return err
		}
		if jid := data.Str(job.Value("jid")); m.isTarget(job) && !slices.Contains(started, jid) {
			started = append(started[max(0, len(started)-rememberedJobs+1):], jid)
			jobs.Go(func() { _ = m.Answer(ctx, job) }) // A return that cannot be sent is lost.
		}
	}
}

func (m *Minion) subscribePatiently(ctx context.Context) (*Subscriber, error) {
	for {
		if subscriber, err := m.Subscribe(ctx); err == nil {
			return subscriber, nil
		}
		if err := sleep(ctx, cmp.Or(m.ReconnectWait, reconnectWait)); err != nil {
			return nil, err
		}
	}
}

func (m *Minion) announce(ctx context.Context) error {
	if _, err := m.Pillar(ctx); err != nil {
		return fmt.Errorf("the first pillar: %w", err)
	}
	text := fmt.Sprintf("Minion %s started at %s", m.ID, time.Now().Format(time.ANSIC))
	return errors.Join(m.Fire(ctx, "minion_start", text), m.Fire(ctx, "salt/minion/"+m.ID+"/start", text))
}

// isTarget knows the two kinds of target that a master which does the matching has use for.
func (m *Minion) isTarget(job *data.Map) bool {
	if data.Equal(job.Value("tgt_type"), "list") {
		ids, _ := data.Items(job.Value("tgt"))
		return data.Contains(ids, m.ID)
	}
	matches, _ := path.Match(data.Str(job.Value("tgt")), m.ID)
	return matches && data.Equal(job.Value("tgt_type"), "glob")
}

// Answer runs a job, of one function or several, and sends its return.
func (m *Minion) Answer(ctx context.Context, job *data.Map) error {
	m.running.Store(data.Str(job.Value("jid")), true)
	defer m.running.Delete(data.Str(job.Value("jid")))
	args, _ := data.Items(job.Value("arg"))
	var fields []data.Value
	if functions, several := data.Items(job.Value("fun")); several {
		results, retcodes, successes := &data.Map{}, &data.Map{}, &data.Map{}
		for i, function := range functions[:min(len(functions), len(args))] {
			own, _ := data.Items(args[i])
			result, retcode := m.call(ctx, data.Str(function), own)
			results.Set(function, result)
			retcodes.Set(function, retcode)
			successes.Set(function, retcode == 0)
		}
		fields = append(ReturnFields(job, results, 0), "retcode", retcodes, "success", successes)
	} else {
		result, retcode := m.call(ctx, data.Str(job.Value("fun")), args)
		fields = ReturnFields(job, result, retcode)
	}
	_, err := m.Request(ctx, "_return", fields...)
	return err
}

func (m *Minion) isRunning(jid data.Value) bool {
	_, running := m.running.Load(data.Str(jid))
	return running
}

func (m *Minion) call(ctx context.Context, function string, args []data.Value) (result data.Value, retcode int) {
	result, err := m.execute(ctx, function, args)
	if err != nil {
		return err.Error(), 1
	}
	return result, 0
}

func (m *Minion) execute(ctx context.Context, function string, args []data.Value) (data.Value, error) {
	if own := m.Functions[function]; own != nil {
		return own(ctx, args)
	}
	switch function {
	case "test.ping":
		return true, nil
	case "test.echo":
		if len(args) > 0 {
			return args[0], nil
		}
	case "test.version":
		return m.grains().Value("saltversion"), nil
	case "saltutil.running":
		return &data.List{}, nil
	case "saltutil.find_job":
		if len(args) > 0 && m.isRunning(args[0]) {
			return data.MapOf("jid", args[0]), nil
		}
		return &data.Map{}, nil
	case "saltutil.refresh_grains":
		return true, nil
	case "beacons.list":
		return "beacons: {}\n", nil
	case "config.option":
		return data.MapOf("saltenv", nil, "pillarenv", nil), nil
	case "config.get":
		if data.Contains(args, "sign_pub_messages") {
			return m.CheckPublishes, nil
		}
	case "grains.items":
		return m.grains(), nil
	case "pillar.items":
		return m.Pillar(ctx)
	case "saltutil.refresh_pillar":
		_, err := m.Pillar(ctx)
		return true, err
	}
	return nil, fmt.Errorf("'%s' is not available", function)
}
