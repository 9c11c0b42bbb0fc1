package master

import (
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/fleet/master/acl"
	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Events returns the events that may be seen, with their payloads cut down to that.
func (s *Sight) Events(heard []events.Event) []events.Event {
	if s == nil {
		return heard
	}
	return slices.DeleteFunc(heard, func(event events.Event) bool { return !s.limitEvent(event) })
}

// limitEvent reports whether an event may be seen. One of a kind that is not known here takes every right.
func (s *Sight) limitEvent(event events.Event) bool {
	tag, payload := event.Tag, event.Data
	parts := strings.SplitN(tag, "/", 5)
	_, isJID := jobs.StartTime(tag)
	switch own := event.Origin == ""; {
	case own && (strings.HasPrefix(tag, "salt/run/") || strings.HasPrefix(tag, "salt/wheel/")) && payload.Has("fun"):
		return s.seesCall(data.Str(payload.Value("fun")), data.Str(payload.Value("user")))
	case s.trusted:
		return true
	case own && isJID:
		return s.limitOpening(s.recorded(tag), payload)
	case own && len(parts) == 4 && strings.HasPrefix(tag, "salt/job/") && parts[3] == "new":
		return s.limitOpening(s.recorded(parts[2]), payload)
	case len(parts) == 5 && strings.HasPrefix(tag, "salt/job/"): // Its sender must be its subject, which a syndic is not.
		return (parts[4] == event.Origin || (parts[3] == "prog" && strings.HasPrefix(parts[4], event.Origin+"/"))) && Shows(s.recorded(parts[2]), event.Origin)
	case !own && (tag == "minion_start" || tag == "salt/minion/"+event.Origin+"/start"):
		return payload.Value("id") == event.Origin && s.covered(s.facts(event.Origin))
	case !own: // What a syndic passes up is not about the minion beside it.
		return !s.master.tree.View().Joined(event.Origin) && s.owned(s.facts(event.Origin))
	case tag == "salt/auth" || tag == "salt/key":
		return s.user.Plain(acl.Wheel, "key.list_all").Everywhere() || s.covered(s.facts(data.Str(payload.Value("id"))))
	case strings.HasPrefix(tag, "brine/minion/"):
		return s.covered(s.facts(data.Str(payload.Value("id"))))
	case strings.HasPrefix(tag, "minion/refresh/"):
		return s.covered(s.facts(strings.TrimPrefix(tag, "minion/refresh/")))
	case strings.HasPrefix(tag, "salt/presence/"):
		return s.limitPresence(payload) || tag == "salt/presence/present"
	}
	return false
}

// recorded returns what may be seen of a job, or nil.
func (s *Sight) recorded(jid string) *wire.JobRecord {
	part, known := s.jobs[jid]
	if !known {
		record, _ := s.master.Jobs.Recorded(jid) // What cannot be read is not shown.
		if part = s.Job(record); s.jobs == nil {
			s.jobs = map[string]*wire.JobRecord{}
		}
		s.jobs[jid] = part
	}
	return part
}

func (*Sight) limitOpening(part *wire.JobRecord, payload *data.Map) bool {
	if part == nil {
		return false
	}
	payload.Set("minions", data.ListOf(part.GetMinions()...))
	if payload.Has("tgt") {
		kind, expr := events.DescribeTarget(part.GetTarget())
		payload.Update(data.MapOf("tgt_type", kind, "tgt", expr, "missing", data.ListOf(part.GetNoSuch()...)))
	}
	return true
}

// limitPresence reports whether any id is left.
func (s *Sight) limitPresence(payload *data.Map) (left bool) {
	for _, key := range []string{"present", "new", "lost"} {
		if ids, ok := data.Items(payload.Value(key)); ok {
			ids = slices.DeleteFunc(slices.Clone(ids), func(id data.Value) bool { return !s.covered(s.facts(data.Str(id))) })
			payload.Set(key, &data.List{Items: ids})
			left = left || len(ids) > 0
		}
	}
	return left
}
