package events

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// reserved are the beginnings of the tags that only a master fires. They end in no slash, since
// the patterns of reactors often do not either.
var reserved = []string{
	"salt/job", "salt/auth", "salt/key", "salt/presence", "salt/run", "salt/wheel", "salt/reactor", "salt/batch",
	"salt/cloud", "salt/cluster", "salt/syndic", "minion/refresh", legacyStartTag, syndicPrefix, "syndic_start", "brine/",
}

// personal are the beginnings of the tags that go on with the id of the minion that they are about.
var personal = []string{"salt/minion/", beaconPrefix}

const beaconPrefix = "salt/beacon/"

// FromMinion returns the event that a minion has sent, in Salt's form, or why it may not send it.
func FromMinion(id string, sent *wire.MinionEvent) (Event, error) {
	tag := sent.GetTag()
	if err := checkMayFire(id, tag); err != nil {
		return Event{}, err
	}
	value, err := data.Unpack(sent.GetData())
	if err != nil {
		return Event{}, fmt.Errorf("the event's data cannot be read: %w", err)
	}
	if strings.HasPrefix(tag, beaconPrefix) {
		payload, isMap := value.(*data.Map)
		if !isMap {
			return Event{}, errors.New("a beacon's data must be a map")
		}
		payload.Set("id", id)
		return Event{Tag: tag, Data: payload, Origin: id}, nil
	}
	payload := &data.Map{}
	if len(sent.GetPreload()) > 0 {
		if payload, err = data.UnpackMap(sent.GetPreload()); err != nil {
			return Event{}, fmt.Errorf("the event's preload cannot be read: %w", err)
		}
	}
	payload.Update(minionPayload(id, tag, value))
	return Event{Tag: tag, Data: payload, Origin: id}, nil
}

func minionPayload(id, tag string, value data.Value) *data.Map {
	return data.MapOf("id", id, "cmd", "_minion_event", "pretag", nil, "tag", tag, "data", value)
}

func checkMayFire(id, tag string) error {
	if isProgressOf(id, tag) {
		return nil
	}
	isStart := strings.HasPrefix(tag, "salt/minion/") && strings.HasSuffix(tag, "/start")
	if _, isReserved := cutAny(tag, reserved); isReserved || isStart || isJID(tag) || tag == "key" {
		return fmt.Errorf("the tag %q is reserved for the master", tag)
	}
	rest, isPersonal := cutAny(tag, personal)
	if result, isResult := strings.CutPrefix(tag, "salt/state_result/"); isResult { // The jid comes first.
		_, rest, _ = strings.Cut(result, "/")
		isPersonal = true
	}
	if isPersonal && !strings.HasPrefix(rest+"/", id+"/") {
		return fmt.Errorf("the tag %q is about another minion than %s", tag, id)
	}
	return nil
}

// isProgressOf reports whether a tag is salt/job/JID/prog/ID/NUMBER, which state_events fires.
func isProgressOf(id, tag string) bool {
	rest, isJob := strings.CutPrefix(tag, "salt/job/")
	jid, rest, _ := strings.Cut(rest, "/")
	number, isOwn := strings.CutPrefix(rest, "prog/"+id+"/")
	return isJob && isOwn && (isJID(jid) || jid == "req" || jid == "") && isDigits(number)
}

func cutAny(tag string, prefixes []string) (rest string, found bool) {
	for _, prefix := range prefixes {
		if rest, found = strings.CutPrefix(tag, prefix); found {
			break
		}
	}
	return rest, found
}

func isJID(s string) bool    { return len(s) == 20 && isDigits(s) }
func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
