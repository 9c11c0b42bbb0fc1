package stock

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
)

func TestTheNewestSignInThatStillWaitsGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &lobby{room: 1}
		var order []string
		arrive := func(name string) (hangUp func()) {
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				if l.enter(ctx) == nil {
					order = append(order, name)
				}
			}()
			synctest.Wait()
			return cancel
		}
		arrive("first")
		arrive("old")
		arrive("new")
		arrive("gone")()
		for range 3 {
			synctest.Wait()
			l.leave()
		}
		arrive("last")
		arrive("one too many")
		if want := []string{"first", "new", "old", "last"}; !slices.Equal(order, want) {
			t.Errorf("admitted %v, want %v", order, want)
		}
	})
}
