package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

const (
	scanMessages = 4096
	scanBytes    = 8 << 20
)

type message = jetstream.RawStreamMsg

// scan visits, oldest first, the stream's messages whose subjects fit filter.
func (w *writer) scan(filter string, visit func(subject string, payload []byte) error) error {
	return w.scanFrom(1, filter, func(m *message) error { return visit(m.Subject, m.Data) })
}

// scanFrom is scan from a sequence number on. In a cluster it reads this member's replica.
func (w *writer) scanFrom(next uint64, filter string, visit func(*message) error) error {
	for {
		last, err := w.scanPage(filter, next, visit)
		switch {
		case errors.Is(err, jetstreamext.ErrNoMessages):
			return nil
		case err != nil:
			return fmt.Errorf("reading the master's store: %w", err)
		}
		next = last + 1
	}
}

func (w *writer) scanPage(filter string, from uint64, visit func(*message) error) (last uint64, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	page, err := jetstreamext.GetBatch(ctx, w.store.js, w.stream, scanMessages,
		jetstreamext.GetBatchSeq(from), jetstreamext.GetBatchSubject(filter), jetstreamext.GetBatchMaxBytes(scanBytes))
	if err != nil {
		return 0, err
	}
	for message, err := range page {
		if err == nil {
			err = visit(message)
		}
		if err != nil {
			return 0, err
		}
		last = message.Sequence
	}
	if last == 0 {
		return 0, errors.New("it did not answer")
	}
	return last, nil
}
