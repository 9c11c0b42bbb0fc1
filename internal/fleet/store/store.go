// Package store keeps a master's keys, facts and jobs in an embedded NATS JetStream.
//
// Every write is synced before it is reported. Writes that arrive while one is being synced share
// the next sync, which is what lets ten thousand returns be stored in a fraction of a second.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	startTimeout = 10 * time.Minute // a large store is checked after a crash
	callTimeout  = time.Minute
	maxPayload   = 1 << 20
)

// A Store is a master's open database.
type Store struct {
	Keys, Presence, Members, Master *Table
	Rollouts, Reactor               *Table
	Facts, Pillar, Mine             Records // tables too, unless the master keeps them elsewhere
	Jobs                            *JobLog
	Audit                           *AuditLog

	dir     string
	keep    Retention
	replica *replica        // nil for a lone master
	failed  context.Context // ends, with the cause, when JetStream can no longer write
	server  *server.Server
	conn    *nats.Conn
	js      jetstream.JetStream
	tables  *writer
	events  *EventLog // nil until OpenEvents

	unsynced  bool // for a restore, which syncs once at its end
	witnessed bool // it keeps a witness of its history
}

func newStore(dir string, keep Retention, r *replica) *Store {
	s := &Store{dir: dir, keep: keep, replica: r}
	s.tables = newWriter(s, tablesStream, tablesPrefix+markToken)
	s.Jobs = &JobLog{writer: newWriter(s, jobsStream, jobsPrefix+markToken), limit: keep.Jobs, overflow: make(chan struct{}, 1)}
	s.Audit = &AuditLog{newWriter(s, auditStream, auditPrefix+markToken), keep.Audit}
	s.Keys, s.Presence, s.Members, s.Master = s.table(KeysTable), s.table(PresenceTable), s.table("members"), s.table("master")
	s.Rollouts, s.Reactor = s.table("rollouts"), s.table("reactor")
	s.Facts, s.Pillar, s.Mine = s.table(FactsTable), s.table(PillarTable), s.table(MineTable)
	return s
}

// Open opens or creates the store in dir, which only this process may use.
func Open(dir string, keep Retention, log *slog.Logger) (*Store, error) {
	s := newStore(dir, keep, nil)
	keepTables, discardTables := s.saveTables()
	defer discardTables()
	err := s.start(log)
	if err == nil {
		err = s.checkHistory(log)
	}
	if err == nil {
		err = s.openStreams(context.Background())
	}
	if err == nil {
		err = s.Keys.checkAgainst(filepath.Join(dir, "keys.witness"))
	}
	if err != nil {
		if errors.Is(err, errRefusedAsDamaged) {
			keepTables()
		}
		s.Close()
		return nil, fmt.Errorf("opening the store in %s: %w", dir, err)
	}
	s.witnessed = true
	s.witnessHistory()
	return s, nil
}

func (s *Store) start(log *slog.Logger) (err error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	if err := checkRoom(s.dir, 0); err != nil {
		return err
	}
	if err := checkFormatFile(s.dir); err != nil {
		return err
	}
	options := &server.Options{
		DontListen:        true,
		NoSigs:            true,
		JetStream:         true,
		StoreDir:          s.dir,
		SyncAlways:        !s.unsynced,
		JetStreamMaxStore: math.MaxInt64, // The default is a share of the space that is free at start.
		MaxPayload:        maxPayload,
	}
	if s.replica != nil {
		s.replica.configure(options)
	}
	if s.server, err = server.NewServer(options); err != nil {
		return err
	}
	logger := &serverLog{log: log}
	s.failed, logger.fail = context.WithCancelCause(context.Background())
	s.server.SetLogger(logger, false, false)
	s.server.Start()
	if s.replica != nil && s.failed.Err() == nil {
		startRoutes(s.server)
	}
	if err := context.Cause(s.failed); err != nil {
		return err
	}
	if !s.server.ReadyForConnections(startTimeout) {
		return errors.New("it did not start")
	}
	if s.conn, err = nats.Connect("", nats.InProcessServer(s.server), nats.Timeout(callTimeout), nats.MaxReconnects(-1), nats.SyncQueueLen(replyQueue)); err != nil {
		return err
	}
	s.js, err = jetstream.New(s.conn, jetstream.WithDefaultTimeout(callTimeout))
	return err
}

// LeadsJobs reports whether this is a lone master's store, or that of the one member that leads the job log.
func (s *Store) LeadsJobs() bool { return s.replica == nil || slices.Contains(s.Leads(), jobsStream) }

// Close finishes the writes that are queued, and stops the store.
func (s *Store) Close() {
	if s.replica != nil {
		s.replica.stopFollowing()
	}
	s.tables.close()
	s.Jobs.writer.close()
	s.Audit.writer.close()
	if s.conn != nil && !s.conn.IsClosed() {
		s.handOverLead()
		s.witnessHistory()
	}
	s.conn.Close()
	if s.server != nil {
		s.server.Shutdown()
		s.server.WaitForShutdown()
	}
}
