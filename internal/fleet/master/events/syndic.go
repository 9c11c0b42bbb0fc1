package events

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	syndicPrefix = "syndic/"

	// A syndic sends at most this much at a time, which leaves room for what the higher master adds.
	maxForwardedEvents = 1000
	maxForwardedBytes  = 256 << 10
)

// Returns stay below: a higher master's own jobs make theirs there, and the others may hold pillar.
var returnTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^salt/(job|run|wheel)/\d+/ret(/|$)`) })

var errEnough = errors.New("enough has been read")

// ForAbove waits for the next events that a higher master is to have. To one that has no usable
// position, it gives only a position to go on from.
func (b *Bus) ForAbove(ctx context.Context, after Position) (*wire.EventBatch, error) {
	batch := &wire.EventBatch{}
	var err error = &UnknownPositionError{}
	if after != Oldest {
		err = b.ListenFor(ctx, after, func(tag string) bool { return !returnTag().MatchString(tag) }, func(events []Event, _ Position) error {
			if fill(batch, events); batch.GetCursor() > 0 {
				return errEnough
			}
			return nil
		})
	}
	if expired, ok := errors.AsType[*ExpiredError](err); ok {
		b.log.Warn("some events expired before the higher master had them")
		return &wire.EventBatch{Cursor: uint64(expired.Oldest)}, nil
	} else if _, ok := errors.AsType[*UnknownPositionError](err); ok {
		now, err := b.Position()
		return &wire.EventBatch{Cursor: uint64(now)}, err
	} else if errors.Is(err, errEnough) {
		return batch, nil
	}
	return nil, err
}

// fill takes as many events as fit in one batch, and passes over any that alone does not.
func fill(batch *wire.EventBatch, events []Event) {
	bytes := 0
	for _, event := range events[:min(len(events), maxForwardedEvents)] {
		event.Data.Delete("_stamp")
		entry, err := toStored(event)
		size := proto.Size(entry)
		if bytes += size; bytes > maxForwardedBytes && len(batch.GetEvents()) > 0 {
			return
		}
		if batch.Cursor = uint64(event.Position); err == nil && size <= wire.MaxEvent+2*wire.MaxTag {
			batch.Events = append(batch.Events, entry)
		}
	}
}

// A Syndic is the events that come from below one syndic, on one link.
type Syndic struct {
	source
	id string
}

// FromSyndic returns what stores a syndic's events. Each member of a cluster may have one for the same syndic.
func (b *Bus) FromSyndic(id string, key []byte) *Syndic {
	return &Syndic{source: source{store: b.store, name: fmt.Sprintf("syndic %s %x", id, key)}, id: id}
}

// Wanted returns what to ask the syndic for next.
func (s *Syndic) Wanted() (*wire.EventsWanted, error) {
	err := s.load()
	return &wire.EventsWanted{After: s.cursor}, err
}

// Take stores the answer to Wanted, unless another member has. Whatever the syndic says goes under
// its prefix. Only what one of its own minions could have fired here also keeps its tag.
func (s *Syndic) Take(sent *wire.EventBatch, isOwn func(id string) bool) error {
	if len(sent.GetEvents()) > maxForwardedEvents {
		return errors.New("the syndic sent too many events at once")
	}
	batch := &wire.EventBatch{Cursor: sent.GetCursor()}
	for _, each := range sent.GetEvents() {
		tag, id := each.GetTag(), each.GetOrigin()
		payload, err := data.UnpackMap(each.GetData())
		if err != nil || wire.CheckTag(tag) != nil {
			continue
		}
		entry := &wire.StoredEvent{Tag: tag, Data: each.GetData(), Origin: s.id, Via: s.id, Cause: wire.Clip(each.GetCause(), wire.MaxName), TimeUs: clock.Now().UnixMicro()}
		if id != "" && !strings.HasPrefix(tag, syndicPrefix) {
			mayFire := tag == legacyStartTag || tag == startTag(id) || checkMayFire(id, tag) == nil
			if !mayFire || !isOwn(id) || payload.Value("id") != id {
				continue
			}
			entry.Origin, entry.AlsoPlain = id, true
		}
		batch.Events = append(batch.Events, entry)
	}
	if err := s.append(batch); !errors.Is(err, store.ErrConflict) {
		return err
	}
	return nil
}
