package stock

import (
	"cmp"
	"context"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/saltdata"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

func (r *request) changeMine(ctx context.Context) (data.Value, error) {
	change := fn.MineChange{Clear: r.text("cmd") == "_mine_flush" || data.Truthy(r.Value("clear"))}
	if r.text("cmd") == "_mine_delete" {
		change.Delete = []string{r.text("fun")}
	}
	var encoded *wire.MineChange
	var err error
	if change.Set, err = saltdata.MineEntries(r.nested("data").Map); err == nil {
		encoded, err = wire.NewMineChange(change)
	}
	if err == nil {
		_, err = r.server.Master.ChangeMine(ctx, encoded)
	}
	return r.orRefusal(false)(true, err)
}

func (r *request) target() (*wire.Target, error) {
	spec, err := target.SpecOf(r.Value("tgt"), cmp.Or(r.text("tgt_type"), "glob"), "")
	return wire.NewTarget(spec), err
}

func (r *request) mineGet(ctx context.Context) (data.Value, error) {
	return r.orRefusal(&data.Map{})(r.readMine(ctx))
}

func (r *request) readMine(ctx context.Context) (_ data.Value, err error) {
	query := &wire.MineQuery{}
	if query.Target, err = r.target(); err != nil {
		return nil, err
	}
	names, isList := data.Items(r.Value("fun"))
	for _, name := range names {
		query.Names = append(query.Names, data.Str(name))
	}
	if !isList {
		query.Names = strings.Split(r.text("fun"), ",")
	}
	packed, err := r.server.Master.MineGet(ctx, query)
	if err != nil {
		return nil, err
	}
	answer, err := packed.Decode()
	if err != nil {
		return nil, err
	} else if !isList && len(answer.Values) == 1 {
		return answer.Values[0], nil
	}
	byName := &data.Map{}
	for i, values := range answer.Values {
		if values.Len() > 0 {
			byName.Set(query.GetNames()[i], values)
		}
	}
	return byName, nil
}
