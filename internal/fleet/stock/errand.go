package stock

import (
	"context"
	"crypto/rand"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// errandPrefix starts an errand's jid, and no job's. The other 19 digits are random.
const errandPrefix = "0"

// errandPatience is how long a minion has for a question that takes it no time.
const errandPatience = 30 * time.Second

// An errand is a job that the master runs for itself. It is never stored, and fires no event.
type errand struct {
	id       string // who may answer; "" for anyone
	answered chan *request
}

// A call is a function and its arguments.
type call struct {
	function string
	fn.Args
}

func callOf(function string, positional ...data.Value) call {
	return call{function, fn.Args{Positional: positional}}
}

// jobOf returns a job in Salt's form, without its target.
func jobOf(jid, user string, calls []call) *data.Map {
	functions, arguments := &data.List{}, &data.List{}
	for _, c := range calls {
		items := data.ListOf(c.Positional...)
		if c.Keyword.Len() > 0 {
			keywords := c.Keyword.Copy()
			keywords.Set("__kwarg__", true)
			items.Items = append(items.Items, keywords)
		}
		functions.Items, arguments.Items = append(functions.Items, c.function), append(arguments.Items, items)
	}
	if len(calls) == 1 {
		return data.MapOf("jid", jid, "user", user, "fun", functions.Items[0], "arg", arguments.Items[0])
	}
	return data.MapOf("jid", jid, "user", user, "fun", functions, "arg", arguments)
}

// run sends an errand to the minion id, or with "" to whoever is there, and returns its return.
// With no patience it waits for as long as the connection lasts.
func (s *subscriber) run(id string, patience time.Duration, calls ...call) (*request, error) {
	digits, _ := rand.Int(rand.Reader, new(big.Int).SetUint64(1e19)) // The system's random source does not fail.
	jid := fmt.Sprintf("%s%019d", errandPrefix, digits)
	e := &errand{id: id, answered: make(chan *request, 1)}
	s.server.errands.Store(jid, e)
	defer s.server.errands.Delete(jid)
	if err := s.publish(id, jobOf(jid, "brine", calls)); err != nil {
		return nil, err
	}
	var impatience <-chan time.Time
	if patience > 0 {
		impatience = time.After(patience)
	}
	select {
	case answer := <-e.answered:
		return answer, nil
	case <-impatience:
		return nil, fmt.Errorf("it did not answer %s in %v", calls[0].function, patience)
	case <-s.ctx.Done():
		return nil, context.Cause(s.ctx)
	}
}

// endErrand reports whether a return is an errand's, and hands it over if that is still awaited.
func (r *request) endErrand(jid string) bool {
	if stored, found := r.server.errands.Load(jid); found {
		if e := stored.(*errand); e.id == "" || e.id == r.from.id {
			select {
			case e.answered <- r:
			default: // It has come twice.
			}
		}
	}
	return strings.HasPrefix(jid, errandPrefix)
}
