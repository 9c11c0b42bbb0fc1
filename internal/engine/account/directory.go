package account

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	switchPath = "/etc/nsswitch.conf"

	// answerLife lets a run of states ask about an account once, and a long-lived minion see changes.
	answerLife = 10 * time.Second
	maxAnswers = 4096
)

// A directory is what the name service knows beyond the files. The nil one knows nothing.
type directory struct {
	sources map[string][]string // by database, as in nsswitch.conf, without "files"

	mu      sync.Mutex
	answers map[[2]string]answer // by database and key; emptied when full
}

type answer struct {
	text    string
	expires time.Time
}

func newDirectory(nsswitch string) *directory {
	d := &directory{sources: map[string][]string{}, answers: map[[2]string]answer{}}
	for line := range strings.Lines(nsswitch) {
		line, _, _ = strings.Cut(line, "#")
		if database, sources, found := strings.Cut(line, ":"); found {
			d.sources[strings.TrimSpace(database)] = slices.DeleteFunc(strings.Fields(sources), func(source string) bool {
				return source == "files" || strings.ContainsAny(source, "[=]")
			})
		}
	}
	return d
}

func (d *directory) serves(database string) bool { return d != nil && len(d.sources[database]) > 0 }

// dryRun is the latest call of DryRun, for as long as that lasts.
var dryRun atomic.Pointer[sync.Map]

// DryRun says that the caller will change nothing until it calls end. Meanwhile, a missing account is
// asked about once a second: a test of states names each user that it would have made many times over.
func DryRun() (end func()) {
	misses := &sync.Map{} // from a question to the time of its answer
	dryRun.Store(misses)
	return func() { dryRun.CompareAndSwap(misses, nil) }
}

// byName remembers a miss only in a DryRun, since the next state may be the one that starts SSSD.
func (d *directory) byName(database, name string) string {
	// getent would take a number for an id, and a dash for an option.
	if _, err := strconv.Atoi(strings.TrimSpace(name)); err == nil || name == "" || name[0] == '-' || !d.serves(database) {
		return ""
	}
	misses, question := dryRun.Load(), [2]string{database, name}
	if misses == nil {
		return d.ask(database, name, false)
	}
	if at, missed := misses.Load(question); missed && time.Since(at.(time.Time)) < time.Second {
		return ""
	}
	text := d.ask(database, name, false)
	if text == "" {
		misses.Store(question, time.Now())
	}
	return text
}

// byID remembers a miss, since a whole tree of files may belong to a deleted user.
func (d *directory) byID(database string, id uint32) string {
	if !d.serves(database) {
		return ""
	}
	return d.ask(database, strconv.FormatUint(uint64(id), 10), true)
}

// isShared leaves out systemd's source, which most hosts name and which holds only its own
// services' accounts. It is not worth a program's start for each user.
func (d *directory) isShared(database string) bool {
	return d != nil && slices.ContainsFunc(d.sources[database], func(source string) bool { return source != "systemd" })
}

func (d *directory) memberships(user string) (ids []uint32) {
	if user == "" || user[0] == '-' || !d.isShared("group") {
		return nil
	}
	for field := range strings.FieldsSeq(strings.TrimPrefix(d.ask("initgroups", user, true), user)) {
		if gid, err := strconv.ParseUint(field, 10, 32); err == nil {
			ids = append(ids, uint32(gid))
		}
	}
	return ids
}

func (d *directory) all(database string) string {
	if !d.isShared(database) {
		return ""
	}
	return getent(database)
}

func (d *directory) ask(database, key string, rememberMiss bool) string {
	question := [2]string{database, key}
	d.mu.Lock()
	known := d.answers[question]
	d.mu.Unlock()
	if time.Now().Before(known.expires) {
		return known.text
	}
	text := getent(database, key)
	if text != "" || rememberMiss {
		d.mu.Lock()
		defer d.mu.Unlock()
		if len(d.answers) >= maxAnswers {
			clear(d.answers)
		}
		d.answers[question] = answer{text, time.Now().Add(answerLife)}
	}
	return text
}
