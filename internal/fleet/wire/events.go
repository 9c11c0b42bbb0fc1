package wire

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

// Limits on an event, in bytes.
const (
	MaxTag   = 4 << 10 // a beacon's tag can hold a path
	MaxEvent = 1000 << 10
)

// MaxEventsAtOnce bounds the events of one call of Fire.
const MaxEventsAtOnce = 100

// CheckTag refuses a tag that could not be printed on one line.
func CheckTag(tag string) error {
	switch {
	case tag == "":
		return errors.New("an event needs a tag")
	case len(tag) > MaxTag:
		return fmt.Errorf("the tag is %d bytes long, and the limit is %d", len(tag), MaxTag)
	case !utf8.ValidString(tag) || strings.ContainsFunc(tag, unicode.IsControl):
		return fmt.Errorf("the tag %q must be UTF-8 with no control characters", tag)
	}
	return nil
}

// Stamp formats a time as Salt's _stamp.
func Stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000") }

// TagMatcher returns the test of a tag against a glob or a regex, as Salt's state.event makes it.
func TagMatcher(pattern string) func(tag string) bool {
	if pattern == "" || pattern == "*" {
		return func(string) bool { return true }
	}
	return regex.Loosely(pattern)
}

// CheckEventSize refuses data that is too large for an event.
func CheckEventSize(size int) error {
	if size > MaxEvent {
		return fmt.Errorf("the event's data is %d KiB, and the limit is %d KiB", size>>10, MaxEvent>>10)
	}
	return nil
}

// NewMinionEvent encodes an event for the master.
func NewMinionEvent(event fn.Event) (_ *MinionEvent, err error) {
	encoded := &MinionEvent{Tag: event.Tag}
	value := event.Bare
	if value == nil {
		value = event.Data.Copy()
	}
	if encoded.Data, err = data.Pack(value); err != nil {
		return nil, err
	}
	if event.Preload.Len() > 0 {
		if encoded.Preload, err = data.Pack(event.Preload); err != nil {
			return nil, err
		}
	}
	return encoded, encoded.Check()
}

// Check refuses an event that is beyond the limits.
func (e *MinionEvent) Check() error {
	return errors.Join(CheckTag(e.GetTag()), CheckEventSize(len(e.GetData())+len(e.GetPreload())))
}

// Size returns how many bytes the event holds.
func (e *MinionEvent) Size() int { return len(e.GetTag()) + len(e.GetData()) + len(e.GetPreload()) }
