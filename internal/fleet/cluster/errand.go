package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	errandPrefix  = "brine.errand." // and then a member's address and its run
	errandTimeout = time.Minute
)

// ErrUndelivered reports an errand that reached no one, and so will never be carried out.
var ErrUndelivered = errors.New("the other member of the cluster cannot be reached")

var errGone = errors.New("the other member of the cluster has gone")

// Ask sends an errand to a run of another member, once. It gives up if that run ends.
func (n *Node) Ask(ctx context.Context, run string, errand *wire.Errand) (*wire.ErrandReply, error) {
	packed, err := proto.Marshal(errand)
	if err != nil {
		return nil, err
	}
	address := n.addressOf(run)
	if address == "" {
		return nil, ErrUndelivered
	}
	ctx, cancel := context.WithTimeout(ctx, errandTimeout)
	defer cancel()
	go func() {
		for tick := time.Tick(pulseEvery / 5); ctx.Err() == nil && n.addressOf(run) != ""; {
			<-tick
		}
		cancel()
	}()
	message, err := n.conn.RequestWithContext(ctx, errandSubject(address, run), packed)
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return nil, ErrUndelivered
	case err != nil && n.addressOf(run) == "":
		return nil, errGone
	case err != nil:
		return nil, fmt.Errorf("asking another member of the cluster: %w", err)
	}
	reply := &wire.ErrandReply{}
	if err = proto.Unmarshal(message.Data, reply); err == nil && reply.GetError() != "" {
		err = errors.New(reply.GetError())
	}
	return reply, err
}

// Runs returns the runs of the other members whose sessions count.
func (n *Node) Runs() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.runs()
}

// addressOf returns the member whose run it is, or "" if its sessions do not count.
func (n *Node) addressOf(run string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	for address, p := range n.heard {
		if p.GetRun() == run && n.faultOf(address) == "" {
			return address
		}
	}
	return ""
}

func errandSubject(address, run string) string {
	return fmt.Sprintf("%s%x.%s", errandPrefix, address, run)
}

func (n *Node) serve(ctx context.Context, errands <-chan *nats.Msg, host Host) {
	var working sync.WaitGroup
	defer working.Wait()
	for {
		var message *nats.Msg
		select {
		case message = <-errands:
		case <-ctx.Done():
			return
		}
		errand := &wire.Errand{}
		if message.Subject != errandSubject(n.cfg.ClusterAddress, n.Run()) || proto.Unmarshal(message.Data, errand) != nil {
			continue
		}
		working.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, errandTimeout)
			defer cancel()
			reply, err := host.Do(ctx, errand)
			if err != nil {
				reply = &wire.ErrandReply{Error: wire.Text(err.Error())}
			}
			packed, _ := proto.Marshal(reply) // Its text is all valid.
			_ = message.Respond(packed)       // The asker has a limit of its own.
		})
	}
}
