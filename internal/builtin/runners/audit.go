package runners

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master/audit"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerAudit(r *fn.Registry) {
	add(r, "audit.export", "Print the audit record as JSON lines, oldest first: who ran what, on which minions, with which outcomes.", exportAudit)
}

// pageBytes is about how much of the record one reply holds.
const pageBytes = 1 << 20

type auditArgs struct {
	saltFilters
	ownFilters
	Kind      []string `arg:"kind,keyword" doc:"globs for the kind of entry: job, runner, outcomes, query, cancel, key, login, logout or refusal"`
	JID       string   `arg:"jid,keyword" doc:"only the entries of this job"`
	Arguments bool     `arg:"arguments,keyword" doc:"include arguments, which may hold secrets"`
	After     int      `arg:"after,keyword" doc:"start after this position, such as that of the last line of an earlier export"`
	Through   int      `arg:"through,keyword" doc:"end at this position; by default, at the last"`
}

func exportAudit(ctx context.Context, e *Env, a auditArgs) (data.Value, error) {
	filter, err := newJobFilter(a.saltFilters, a.ownFilters, clock.Now())
	if a.After < 0 || a.Through < 0 {
		err = errors.New("a position cannot be negative")
	}
	if err != nil {
		return nil, err
	}
	end, err := e.Master.Audit.End(ctx)
	if err != nil {
		return nil, err
	}
	end = min(end, cmp.Or(uint64(a.Through), end))
	lines, kinds, size, reached := &data.List{}, data.SplitCommas(a.Kind...), 0, uint64(0)
	err = e.Master.Audit.Read(uint64(a.After), end, func(position uint64, entries []*wire.AuditEntry) bool {
		for _, entry := range entries {
			if anyFits(kinds, entry.GetKind()) && (a.JID == "" || a.JID == entry.GetJid()) && filter.takes(entry, time.UnixMicro(entry.GetTimeUs())) {
				if a.Arguments {
					e.Master.Audit.RestoreArguments(entry)
				}
				lines.Items, size = append(lines.Items, describeEntry(position, entry, a.Arguments)), size+proto.Size(entry)
			}
		}
		reached = position
		return size < pageBytes && ctx.Err() == nil
	})
	if err = errors.Join(err, ctx.Err()); err == nil && size >= pageBytes && reached < end {
		e.Next, err = a.nextPage(filter, reached, end)
	}
	return fn.Result{Value: lines, Outputter: "jsonl"}, err
}

// nextPage returns the call that goes on after a position. It fixes the end and the times, which would otherwise move.
func (a auditArgs) nextPage(f jobFilter, after, through uint64) (*wire.Call, error) {
	keyword := data.MapOf(
		"search_function", data.ListOf(f.function...), "search_target", data.ListOf(f.target...), "search_user", data.ListOf(f.user...),
		"search_minion", data.ListOf(f.minion...), "kind", data.ListOf(a.Kind...), "jid", a.JID, "arguments", a.Arguments,
		"after", int(after), "through", int(through))
	for name, limit := range map[string]time.Time{"start_time": f.start, "end_time": f.end} {
		if !limit.IsZero() {
			keyword.Set(name, limit.Format(time.RFC3339Nano))
		}
	}
	return wire.NewCall("audit.export", fn.Args{Keyword: keyword})
}

const entryTime = "2006-01-02T15:04:05.000000Z"

func describeEntry(position uint64, entry *wire.AuditEntry, withArguments bool) *data.Map {
	line := data.MapOf("position", int(position), "time", time.UnixMicro(entry.GetTimeUs()).UTC().Format(entryTime), "kind", entry.GetKind())
	set := func(key, text string) {
		if text != "" {
			line.Set(key, text)
		}
	}
	set("user", entry.GetUser())
	set("verified", entry.GetVerified())
	set("jid", entry.GetJid())
	if len(entry.GetCalls()) > 0 {
		functions, arguments := wire.DescribeCalls(entry.GetCalls())
		if line.Set("function", functions); withArguments && entry.GetHasArguments() {
			line.Set("arguments", arguments)
		}
	}
	if target := entry.GetTarget(); target != nil {
		line.Update(data.MapOf("target", target.GetExpr(), "target_type", cmp.Or(target.GetType(), "glob")))
	}
	if told := entry.GetOutcomes(); len(told) > 0 {
		key, byID := "outcomes", &data.Map{}
		if entry.GetKind() == audit.Key {
			key = "keys"
		}
		for i, word := range told {
			byID.Set(entry.GetMinions()[i], word)
		}
		line.Set(key, byID)
	} else if len(entry.GetMinions()) > 0 || entry.GetKind() == audit.Job {
		line.Set("minions", data.ListOf(entry.GetMinions()...))
	}
	if entry.GetRollout() != nil {
		line.Set("rollout", describeRollout(entry.GetRollout()))
	}
	set("retry_of", entry.GetRetryOf())
	set("detail", entry.GetDetail())
	return line
}
