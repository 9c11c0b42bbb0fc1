package tree

import (
	"log/slog"
	"testing"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

func TestTheMinionsOfADeletedSyndicStayForgotten(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	log, key, accepted := slog.New(slog.DiscardHandler), make([]byte, 32), true
	db, err := store.Open(t.TempDir(), store.Retention{}, log)
	check(err)
	defer db.Close()
	self := Self{Key: []byte("own"), Accepted: func(string, []byte) bool { return accepted }, KeyOf: func(string) []byte { return nil }}
	tree, err := Open(self, db.Members, log)
	check(err)
	joinWith := func(id string) {
		members := &wire.Members{MasterKey: key, Changed: []*wire.Member{{Id: id, Key: key, Minion: true}}}
		check(tree.attach(&Link{id: "east", key: key, close: func() {}}, members))
	}

	joinWith("old")
	accepted = false
	tree.Prune()
	accepted = true
	joinWith("new")
	check(db.Members.Delete("none").Wait()) // Writes are stored in order.

	restarted, err := Open(self, db.Members, log)
	check(err)
	if v := restarted.View(); v.Get("old") != nil || v.Get("new") == nil {
		t.Errorf("after a restart the minions are %v", v.Facts)
	}
}
