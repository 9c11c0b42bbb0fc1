package wheel

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type genAcceptArgs struct {
	ID      string `arg:"id_,required" doc:"the minion's id"`
	Keysize int    `arg:"keysize" doc:"ignored: keys are Ed25519"`
	Force   bool   `arg:"force" doc:"replace an accepted key"`
	Pub     string `arg:"pub,keyword" doc:"the public key, as PEM; salt-api makes a pair, fills this in, and adds the private key to its reply"`
}

func genAccept(ctx context.Context, m *master.Master, a genAcceptArgs) (data.Value, error) {
	if err := config.ValidID(a.ID); err != nil {
		return nil, fmt.Errorf("id_: %w", err)
	} else if a.Pub == "" {
		return nil, errors.New("give pub, or call this through salt-api: a private key that was made here would be kept in job history")
	}
	public, err := link.ParsePublicPEM(a.Pub)
	if err != nil {
		return nil, fmt.Errorf("pub: %w", err)
	}
	all, err := m.ListKeys(ctx)
	if err != nil {
		return nil, err
	}
	earlier := slices.DeleteFunc(all, func(key *wire.Key) bool { return key.GetId() != a.ID })
	if !a.Force && slices.ContainsFunc(earlier, func(key *wire.Key) bool { return key.GetState() == accepted }) {
		return &data.Map{}, nil
	}
	user := master.AskerOf(ctx).User
	if _, err := m.ChangeKeys(earlier, wire.KeyState_KEY_ABSENT, user); err != nil {
		return nil, err
	}
	// It is denied if another machine has just asked for the id, and is then accepted in that one's place.
	state, err := m.Keys.Offer(a.ID, public, pending)
	if err != nil {
		return nil, err
	}
	changed, err := m.ChangeKeys([]*wire.Key{{Id: a.ID, State: state, Public: public}}, accepted, user)
	if err == nil && len(changed) == 0 {
		err = fmt.Errorf("the keys of %s changed meanwhile; try again", a.ID)
	}
	return data.MapOf("pub", link.PublicPEM(public)), err
}
