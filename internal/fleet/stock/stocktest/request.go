package stocktest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Salt's defaults.
const (
	requestTimeout = 60 * time.Second
	requestTries   = 3
)

// ErrBadLoad is a reply that the minion cannot open, such as the master's plain "bad load".
var ErrBadLoad = errors.New("the reply is not sealed for this minion")

// Load returns the load of a request: what the protocol always sends, and then pairs of field and value.
func (m *Minion) Load(cmd string, pairs ...data.Value) *data.Map {
	load := data.MapOf("cmd", cmd, "nonce", newNonce())
	switch {
	case m.protocol() >= 3:
		load.Update(data.MapOf("id", m.ID, "tok", string(m.Identity.Tok), "ts", int(time.Now().Unix())))
	case cmd == "_pillar", cmd == "_return":
		load.Set("id", m.ID)
	case cmd != "_file_recv" && strings.HasPrefix(cmd, "_file"), slices.Contains([]string{"_serve_file", "_dir_list", "_symlink_list", "_master_opts"}, cmd):
		// Protocol 2 names no sender in these.
	default:
		load.Update(data.MapOf("id", m.ID, "tok", string(m.Identity.Tok)))
	}
	load.Update(data.MapOf(pairs...))
	return load
}

// Envelope seals a load with the key of the latest sign-in.
func (m *Minion) Envelope(load *data.Map) *data.Map {
	envelope := data.MapOf("enc", "aes", "load", string(m.Credentials().Request.Seal("", Pack(load))), "version", m.protocol())
	if m.protocol() >= 3 {
		envelope.Set("id", m.ID)
		envelope.Update(m.algorithmNames())
	}
	return envelope
}

// Request sends a command as a minion does: with retries, and signing in again if the master cannot open it.
func (m *Minion) Request(ctx context.Context, cmd string, pairs ...data.Value) (result data.Value, err error) {
	for range requestTries {
		used := m.Credentials()
		try, cancel := context.WithTimeout(ctx, requestTimeout)
		result, err = m.Send(try, m.Load(cmd, pairs...))
		cancel()
		switch {
		case errors.Is(err, ErrBadLoad):
			if err := m.signInAgain(ctx, used); err != nil {
				return nil, err
			}
		case !errors.As(err, new(noAnswer)) || ctx.Err() != nil:
			return result, err
		}
	}
	return nil, err
}

// Send sends any load once, and opens the reply.
func (m *Minion) Send(ctx context.Context, load *data.Map) (data.Value, error) {
	if m.Credentials() == nil {
		return nil, ErrBadLoad
	}
	var err error
	socket := m.idle.Swap(nil)
	if socket == nil {
		if socket, err = Dial(ctx, m.Address, "REQ"); err != nil {
			return nil, noAnswer{err}
		}
	}
	reply, err := socket.Exchange(ctx, Pack(m.Envelope(load)))
	if err != nil {
		return nil, noAnswer{err}
	}
	if !m.idle.CompareAndSwap(nil, socket) {
		socket.Close()
	}
	return m.Open(load, reply)
}

// Close hangs up the connection that is kept between requests.
func (m *Minion) Close() {
	if socket := m.idle.Swap(nil); socket != nil {
		socket.Close()
	}
}

// Open returns the result in the reply to a load.
func (m *Minion) Open(load *data.Map, reply data.Value) (data.Value, error) {
	nonce := string(Bytes(load.Value("nonce")))
	if wrapper, ok := reply.(*data.Map); ok && wrapper.Has("key") && data.Equal(load.Value("cmd"), "_pillar") {
		return m.openPillar(wrapper, nonce)
	}
	packed, err := m.Credentials().Request.Open(nonce, Bytes(reply))
	if err != nil {
		return nil, fmt.Errorf("%w: %.60s", ErrBadLoad, data.Repr(reply))
	}
	return data.Unpack(packed)
}

func (m *Minion) openPillar(wrapper *data.Map, nonce string) (data.Value, error) {
	key, err := m.Identity.unwrapKey(m.algorithms(), Bytes(wrapper.Value("key")))
	if err != nil {
		return nil, fmt.Errorf("the pillar's key: %w", err)
	}
	packed, err := key.Open("", Bytes(wrapper.Value("pillar")))
	if err != nil {
		return nil, err
	}
	signed, err := data.UnpackMap(packed)
	if err != nil {
		return nil, err
	}
	if err := m.algorithms().Verify(m.Credentials().Master, Bytes(signed.Value("data")), Bytes(signed.Value("sig"))); err != nil {
		return nil, fmt.Errorf("the pillar's signature: %w", err)
	}
	inner, err := data.UnpackMap(Bytes(signed.Value("data")))
	if err != nil {
		return nil, err
	}
	if string(Bytes(inner.Value("nonce"))) != nonce || !slices.Equal(Bytes(inner.Value("key")), Bytes(wrapper.Value("key"))) {
		return nil, errors.New("the pillar answers another request")
	}
	return inner.Value("pillar"), nil
}

// Pillar sends the minion's grains, and returns its pillar. pairs replace fields of the request.
func (m *Minion) Pillar(ctx context.Context, pairs ...data.Value) (data.Value, error) {
	return m.Request(ctx, "_pillar", append([]data.Value{
		"grains", m.grains(), "saltenv", nil, "pillarenv", nil, "pillar_override", &data.Map{}, "extra_minion_data", &data.Map{}, "ver", "2",
	}, pairs...)...)
}

// Fire sends an event.
func (m *Minion) Fire(ctx context.Context, tag string, payload data.Value) error {
	_, err := m.Request(ctx, "_minion_event", "tag", tag, "data", payload, "pretag", nil)
	return err
}

// ReturnFields returns the fields of the _return request for a job.
func ReturnFields(job *data.Map, result data.Value, retcode int) []data.Value {
	return []data.Value{
		"jid", job.Value("jid"), "fun", job.Value("fun"), "fun_args", job.Value("arg"),
		"return", result, "retcode", retcode, "success", retcode == 0, "user", job.Value("user"),
	}
}
