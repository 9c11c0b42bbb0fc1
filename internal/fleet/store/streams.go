package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	tablesStream = "TABLES" // All tables share one, so that a cluster has one order of changes to follow.
	jobsStream   = "JOBS"
	eventsStream = "EVENTS"
	auditStream  = "AUDIT"
)

// Streams lists them all. In a cluster each has a leader of its own. The job log comes before those that are
// made from it, so that nothing in a backup of it is news to them.
func Streams() []string { return []string{tablesStream, jobsStream, eventsStream, auditStream} }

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
