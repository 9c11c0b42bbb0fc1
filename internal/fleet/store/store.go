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
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	format       = "1"
	formatKey    = "brine_format"
	startTimeout = 10 * time.Minute // a large store is checked after a crash
	callTimeout  = time.Minute
	maxPayload   = 1 << 20
)

// A Store is a master's open database.
type Store struct {
	Keys, Presence, Members, Master *Table
	Facts, Pillar, Mine Records // tables too, unless the master keeps them elsewhere
	Jobs                                        *JobLog

	dir     string
	failed  context.Context // ends, with the cause, when JetStream can no longer write
	server  *server.Server
	conn    *nats.Conn
	js      jetstream.JetStream
	writers []*writer
}

// Open opens or creates the store in dir, which only this process may use.
// Jobs are removed after keepJobs; zero keeps them for ever.
func Open(dir string, keepJobs time.Duration, log *slog.Logger) (*Store, error) {
	s := &Store{dir: dir}
	err := s.start(log)
	for name, table := range map[string]**Table{"keys": &s.Keys, "members": &s.Members, "presence": &s.Presence, "master": &s.Master} {
		if err == nil {
			*table, err = s.openTable(name)
		}
	}
	for name, records := range map[string]*Records{"facts": &s.Facts, "pillar": &s.Pillar, "mine": &s.Mine} {
		if err == nil {
			*records, err = s.openTable(name)
		}
	}
	if err == nil {
		err = s.Keys.checkAgainst(filepath.Join(dir, "keys.witness"))
	}
	if err == nil {
		s.Jobs, err = s.openJobLog(keepJobs)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("opening the store in %s: %w", dir, err)
	}
	return s, nil
}

func (s *Store) start(log *slog.Logger) (err error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	if err := checkRoom(s.dir, 0); err != nil {
		return err
	}
	s.server, err = server.NewServer(&server.Options{
		DontListen:        true,
		NoSigs:            true,
		JetStream:         true,
		StoreDir:          s.dir,
		SyncAlways:        true,
		JetStreamMaxStore: math.MaxInt64, // The default is a share of the space that is free at start.
		MaxPayload:        maxPayload,
	})
	if err != nil {
		return err
	}
	logger := &serverLog{log: log}
	s.failed, logger.fail = context.WithCancelCause(context.Background())
	s.server.SetLogger(logger, false, false)
	s.server.Start()
	if err := context.Cause(s.failed); err != nil {
		return err
	}
	if !s.server.ReadyForConnections(startTimeout) {
		return errors.New("it did not start")
	}
	if s.conn, err = nats.Connect("", nats.InProcessServer(s.server), nats.MaxReconnects(-1)); err != nil {
		return err
	}
	s.js, err = jetstream.New(s.conn, jetstream.WithDefaultTimeout(callTimeout))
	return err
}

// openStream creates a stream, or brings its settings up to date, and starts its writer.
func (s *Store) openStream(config jetstream.StreamConfig) (*writer, error) {
	ctx := context.Background()
	existing, err := s.js.Stream(ctx, config.Name)
	if err == nil {
		if found := existing.CachedInfo().Config.Metadata[formatKey]; found != format {
			return nil, fmt.Errorf("it has format %q, and this Brine reads format %q", found, format)
		}
	} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, err
	}
	config.Metadata = map[string]string{formatKey: format}
	config.AllowDirect, config.AllowAtomicPublish = true, true
	if _, err := s.js.CreateOrUpdateStream(ctx, config); err != nil {
		return nil, fmt.Errorf("%s: %w", config.Name, err)
	}
	w := newWriter(s, config.Name, config.MaxMsgsPerSubject != 1)
	s.writers = append(s.writers, w)
	return w, nil
}

// Close finishes the writes that are queued, and stops the store.
func (s *Store) Close() {
	for _, w := range s.writers {
		w.close()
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
	l.log.Log(context.Background(), level, "store: "+fmt.Sprintf(format, args...))
}

func (l *serverLog) Noticef(format string, args ...any) { l.at(slog.LevelDebug, format, args) }
func (l *serverLog) Warnf(format string, args ...any)   { l.at(slog.LevelWarn, format, args) }
func (l *serverLog) Debugf(string, ...any)              {}
func (l *serverLog) Tracef(string, ...any)              {} // It would log stored values.

// Errorf is the only place where JetStream tells of a failed write: the writer gets no reply.
func (l *serverLog) Errorf(format string, args ...any) {
	if strings.Contains(format, "critical write error") {
		l.fail(fmt.Errorf(format, args...))
	}
	l.at(slog.LevelError, format, args)
}

func (l *serverLog) Fatalf(format string, args ...any) {
	l.fail(fmt.Errorf(format, args...))
	l.at(slog.LevelError, format, args)
}
