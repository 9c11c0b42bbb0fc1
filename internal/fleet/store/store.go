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
	"strings"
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

// The streams. All tables share one, so that a cluster has one order of changes to follow.
const (
	tablesStream = "TABLES"
	jobsStream   = "JOBS"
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
	s.Rollouts = s.table("rollouts")
	s.Reactor = s.table("reactor")
	s.Facts, s.Pillar, s.Mine = s.table(FactsTable), s.table(PillarTable), s.table(MineTable)
	return s
}

// Open opens or creates the store in dir, which only this process may use.
func Open(dir string, keep Retention, log *slog.Logger) (*Store, error) {
	s := newStore(dir, keep, nil)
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

// streamConfig returns a stream's settings. The limit is for those that JetStream keeps; that of the job log is kept by Sweep.
func (s *Store) streamConfig(name string, limit Limit) jetstream.StreamConfig {
	prefix := map[string]string{tablesStream: tablesPrefix, jobsStream: jobsPrefix, auditStream: auditPrefix, eventsStream: eventsPrefix}[name]
	config := jetstream.StreamConfig{
		Name: name, Subjects: []string{prefix + ">"}, MaxAge: limit.Age, MaxBytes: limit.Bytes, Metadata: map[string]string{formatKey: format},
		AllowDirect: true, AllowAtomicPublish: true, AllowMsgTTL: true, Replicas: 1, Duplicates: time.Second,
	}
	if name == tablesStream {
		config.MaxMsgsPerSubject = 1
	}
	if s.replica != nil {
		config.Replicas, config.Duplicates = len(s.replica.Peers), duplicateWindow
	}
	if config.MaxAge > 0 {
		config.MaxAge = max(config.MaxAge, config.Duplicates)
	}
	return config
}

// openStreams creates the streams, or brings their settings up to date.
func (s *Store) openStreams(ctx context.Context) error {
	configs := []jetstream.StreamConfig{s.streamConfig(tablesStream, Limit{}), s.streamConfig(jobsStream, Limit{}), s.streamConfig(auditStream, s.keep.Audit)}
	if s.events != nil {
		configs = append(configs, s.streamConfig(eventsStream, s.events.limit))
	}
	for _, config := range configs {
		if err := s.openStream(ctx, config); err != nil {
			return fmt.Errorf("%s: %w", config.Name, err)
		}
	}
	return nil
}

func (s *Store) openStream(ctx context.Context, config jetstream.StreamConfig) error {
	existing, err := s.js.Stream(ctx, config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		_, err = s.js.CreateStream(ctx, config)
		return err
	} else if err != nil {
		return err
	}
	found := existing.CachedInfo().Config
	if err := checkFormat(found.Metadata[formatKey]); err != nil {
		return err
	}
	if found.MaxAge != config.MaxAge || max(found.MaxBytes, 0) != max(config.MaxBytes, 0) || found.Replicas != config.Replicas {
		_, err = s.js.UpdateStream(ctx, config)
	}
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
	if s.replica != nil && s.conn != nil && !s.conn.IsClosed() {
		s.handOverLead()
	}
	if s.conn != nil && !s.conn.IsClosed() {
		s.witnessHistory()
	}
	s.conn.Close()
	if s.server != nil {
		s.server.Shutdown()
		s.server.WaitForShutdown()
	}
}

// serverLog passes the embedded server's log to ours.
type serverLog struct {
	log  *slog.Logger
	fail context.CancelCauseFunc
}

func (l *serverLog) at(level slog.Level, format string, args []any) {
	// The cluster says once that a member is away, and routes are checked by key, not by chain.
	if strings.HasPrefix(format, "Error trying to connect to route") || strings.Contains(format, "solicited routes will not be verified") {
		level = slog.LevelDebug
	}
	l.log.Log(context.Background(), level, "store: "+fmt.Sprintf(format, args...))
}

func (l *serverLog) Noticef(format string, args ...any) { l.at(slog.LevelDebug, format, args) }
func (l *serverLog) Warnf(format string, args ...any)   { l.at(slog.LevelWarn, format, args) }
func (l *serverLog) Debugf(string, ...any)              {}
func (l *serverLog) Tracef(string, ...any)              {} // It would log stored values.

// Errorf is the only place where JetStream tells of a failed write: the writer gets no reply.
func (l *serverLog) Errorf(format string, args ...any) {
	if strings.Contains(strings.ToLower(format), "critical write error") {
		l.fail(fmt.Errorf(format, args...))
	}
	l.at(slog.LevelError, format, args)
}

func (l *serverLog) Fatalf(format string, args ...any) {
	l.fail(fmt.Errorf(format, args...))
	l.at(slog.LevelError, format, args)
}
