// Package saltimport brings a Salt master's keys, grains and mine into a master's store.
//
// All of Salt's keys are read before anything is written. While it writes, a marker file stands in
// the master's folder, and a master that finds one finishes the import before it listens.
package saltimport

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master/audit"
	"github.com/brine-fleet/brine/internal/fleet/master/keys"
	"github.com/brine-fleet/brine/internal/fleet/saltdata"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// writesAtOnce bounds the records that wait for one sync.
const writesAtOnce = 1000

// A Source is what Salt has on disk.
type Source struct {
	keys     []*wire.Key
	cache    []*saltdata.Minion
	warnings []string

	// CheckRule refuses an allow_tgt that a minion would not be allowed to set.
	CheckRule func(target.Spec) error
}

// Read fails if any key cannot be read, since its id would be free for anyone to take. A cache file
// that cannot be read is only a warning. With no cacheDir, it reads only keys.
func Read(pkiDir, cacheDir string) (*Source, error) {
	found, err := saltdata.ReadKeys(pkiDir)
	if err != nil {
		return nil, fmt.Errorf("nothing was imported, because some of Salt's keys cannot be read; mend each file, or move it out of its folder:\n%w", err)
	}
	s := &Source{keys: found}
	if cacheDir != "" {
		s.cache, err = saltdata.ReadCache(cacheDir)
		s.warnings = lines(err)
	}
	return s, nil
}

// A Plan is what an import changes, and what it leaves.
type Plan struct {
	Keys          []*wire.Key // to be imported
	Known         int         // keys that Brine already has
	Left          []string    // why each other key is not imported
	Grains, Mines Cached
	Warnings      []string

	records, facts, mines map[string]proto.Message
	checkRule             func(target.Spec) error
}

// Plan compares Salt's data with a store, which is nil if there is none yet.
func (s *Source) Plan(with *store.Store) (_ *Plan, err error) {
	p := &Plan{Warnings: s.warnings, checkRule: s.CheckRule, records: map[string]proto.Message{}, facts: map[string]proto.Message{}, mines: map[string]proto.Message{}}
	records := map[string]*wire.KeyRecord{}
	if with != nil {
		if records, err = store.Load[wire.KeyRecord](with.Keys); err != nil {
			return nil, err
		}
	}
	owners := map[string][]byte{} // of the ids that both accept under one key
	for _, key := range byPrecedence(s.keys) {
		id := key.GetId()
		next, refusal := keys.Import(records[id], key)
		switch {
		case refusal != nil:
			p.Left = append(p.Left, fmt.Sprintf("Salt's %s key of %s is not imported: %v", keys.Word(key.GetState()), id, refusal))
			continue
		case next == nil:
			p.Known++
		default:
			p.Keys, records[id], p.records[id] = append(p.Keys, key), next, next
		}
		if key.GetState() == wire.KeyState_KEY_ACCEPTED {
			owners[id] = keys.OwnerOf(records[id])
		}
	}
	return p, p.addCache(s.cache, owners, with)
}

// byPrecedence puts rejected keys first: as in Salt, those decide for an id that is in several folders.
func byPrecedence(all []*wire.Key) []*wire.Key {
	var rejected, others []*wire.Key
	for _, key := range all {
		if key.GetState() == wire.KeyState_KEY_REJECTED {
			rejected = append(rejected, key)
		} else {
			others = append(others, key)
		}
	}
	return append(rejected, others...)
}

func markerIn(dir string) string { return filepath.Join(dir, "importing") }

// Begin marks the master in dir as one that must not serve until Apply has succeeded.
func Begin(dir string) error {
	_, err := statedir.ReadOrCreate(markerIn(dir), func() []byte { return nil })
	return err
}

// Unfinished reports whether an import has begun in dir, and not ended.
func Unfinished(dir string) bool {
	_, err := os.Stat(markerIn(dir))
	return err == nil
}

// Apply writes the plan to the store of the master in dir. No master may be using it.
func (p *Plan) Apply(dir string, to *store.Store, record *audit.Record) error {
	if err := Begin(dir); err != nil {
		return err
	}
	if err := errors.Join(put(to.Facts, p.facts), put(to.Mine, p.mines), put(to.Keys, p.records)); err != nil {
		return fmt.Errorf("the import was cut short, and the master will finish it before it serves: %w", err)
	}
	for _, section := range keys.Sections {
		entry := &wire.AuditEntry{Kind: audit.Key, User: "migrate", Detail: section.Word}
		for _, key := range p.Keys {
			if key.GetState() == section.State {
				entry.Minions, entry.Outcomes = append(entry.Minions, key.GetId()), append(entry.Outcomes, link.Fingerprint(key.GetPublic()))
			}
		}
		if len(entry.GetMinions()) > 0 {
			record.Add(entry)
		}
	}
	return errors.Join(record.Flush(), os.Remove(markerIn(dir)), hostos.SyncDir(dir))
}

func put(table store.Records, records map[string]proto.Message) (err error) {
	var writes []store.Pending
	await := func() {
		for _, write := range writes {
			err = cmp.Or(err, write.Wait())
		}
		writes = writes[:0]
	}
	for id, record := range records {
		if writes = append(writes, table.Put(id, record)); len(writes) == writesAtOnce {
			await()
		}
	}
	await()
	return err
}

// lines returns the text of each error that was joined into err.
func lines(err error) (texts []string) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range joined.Unwrap() {
			texts = append(texts, one.Error())
		}
	}
	return texts
}
