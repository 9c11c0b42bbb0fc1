package api

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func showKey(key *wire.Key, state wire.KeyState) *data.Map {
	return data.MapOf("id", key.GetId(), "state", strings.ToLower(strings.TrimPrefix(state.String(), "KEY_")), "fingerprint", link.Fingerprint(key.GetPublic()))
}

func (s *Server) listWaitingKeys(r *request) error {
	all, err := s.control.ListKeys(r.ctx, &wire.Empty{})
	if err != nil {
		return err
	}
	keys := &data.List{}
	for _, key := range all.GetKeys() {
		if key.GetState() != wire.KeyState_KEY_ACCEPTED {
			keys.Items = append(keys.Items, showKey(key, key.GetState()))
		}
	}
	return r.send(http.StatusOK, data.MapOf("keys", keys, "master", link.Fingerprint(all.GetMasterPublic())))
}

// settleKey changes exactly the key that the user saw: the id is no glob, and another key under it is left alone.
func (s *Server) settleKey(to wire.KeyState) func(*request) error {
	return func(r *request) error {
		body, err := bindBody[struct {
			ID          string `arg:"id,required"`
			Fingerprint string `arg:"fingerprint,required"`
		}](r)
		if err = cmp.Or(s.checkClient("wheel"), err); err != nil {
			return err
		}
		list, err := s.control.ListKeys(r.ctx, &wire.Empty{})
		if err != nil {
			return err
		}
		keys := slices.DeleteFunc(list.GetKeys(), func(key *wire.Key) bool {
			return key.GetId() != body.ID || key.GetState() != wire.KeyState_KEY_PENDING || link.Fingerprint(key.GetPublic()) != body.Fingerprint
		})
		if len(keys) > 0 {
			if list, err = s.control.ChangeKeys(r.ctx, &wire.KeyChange{Keys: keys, To: to}); err != nil {
				return err
			}
			keys = list.GetKeys()
		}
		if len(keys) == 0 {
			return fail(http.StatusConflict, "nothing was changed, because no pending key has that id and fingerprint")
		}
		return r.send(http.StatusOK, showKey(keys[0], to))
	}
}
