package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

const (
	// JetStream pools a buffer for each message of a page, and each grows to the largest that it has ever held.
	// Frequent large pages would keep thousands of those alive, so only a long scan gets any.
	minPage, maxPage = 32, 4096
	scanBytes        = 8 << 20

	// Each page comes with a count of the messages that are left, which is quickest for this filter.
	everything = ">"

	// replyQueue holds a page and its end. Each scan allocates one, which by default takes 512 KiB.
	replyQueue = maxPage + 16
)

type message = jetstream.RawStreamMsg

// reading bounds one read. JetStream stops when it meets a full disk, and never answers the reads that it had taken.
func (s *Store) reading() (context.Context, context.CancelFunc) {
	return context.WithTimeout(s.failed, callTimeout)
}

func (s *Store) readError(err error) error {
	return fmt.Errorf("reading the master's store: %w", cmp.Or(s.Failure(), err))
}

// scanFrom visits the messages whose subjects fit filter, from a sequence number on. In a cluster it reads this member's replica.
func (w *writer) scanFrom(next uint64, filter string, visit func(*message) error) error {
	return w.scanAfter(0, next, filter, visit)
}

// scanAfter is scanFrom for a reader that has been through so many messages already.
func (w *writer) scanAfter(read int, next uint64, filter string, visit func(*message) error) error {
	for {
		size := min(max(minPage, read/4), maxPage)
		last, err := w.scanPage(filter, next, size, visit)
		switch {
		case errors.Is(err, jetstreamext.ErrNoMessages):
			return nil
		case err != nil:
			return w.store.readError(err)
		}
		next, read = last+1, read+size
	}
}

func (w *writer) scanPage(filter string, from uint64, size int, visit func(*message) error) (last uint64, err error) {
	ctx, cancel := w.store.reading()
	defer cancel()
	page, err := jetstreamext.GetBatch(ctx, w.store.js, w.stream, size,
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

// singleReads is how many of a subject's messages are asked for one by one. A page costs a count of
// all that are left, which in a stream of many subjects takes far longer than a few questions.
const singleReads = 32

// scanSubject is scanFrom for one subject, without wildcards.
func (w *writer) scanSubject(from uint64, subject string, visit func(*message) error) error {
	for range singleReads {
		m, err := w.next(from, subject)
		if m == nil {
			return err
		} else if err := visit(m); err != nil {
			return err
		}
		from = m.Sequence + 1
	}
	return w.scanFrom(from, subject, visit)
}

// next returns a subject's first message from a sequence number on, or nil.
func (w *writer) next(from uint64, subject string) (*message, error) {
	request, _ := json.Marshal(server.JSApiMsgGetRequest{Seq: from, NextFor: subject}) // It has no field that can fail.
	ctx, cancel := w.store.reading()
	defer cancel()
	reply, err := w.store.conn.RequestWithContext(ctx, fmt.Sprintf(server.JSDirectMsgGetT, w.stream), request)
	if err != nil {
		return nil, w.store.readError(err)
	}
	switch status := reply.Header.Get("Status"); status {
	case "":
	case "404":
		return nil, nil
	default:
		return nil, w.store.readError(fmt.Errorf("status %s: %s", status, reply.Header.Get("Description")))
	}
	m := &message{Subject: subject, Data: reply.Data}
	if m.Sequence, err = strconv.ParseUint(reply.Header.Get(jetstream.SequenceHeader), 10, 64); err == nil {
		m.Time, err = time.Parse(time.RFC3339Nano, reply.Header.Get(jetstream.TimeStampHeaer))
	}
	if err != nil {
		return nil, w.store.readError(err)
	}
	return m, nil
}

// describe returns the stream, with its state as its leader has it now.
func (w *writer) describe() (stream jetstream.Stream, err error) {
	err = w.store.attempt(0, func(ctx context.Context) (err error) {
		stream, err = w.store.js.Stream(ctx, w.stream)
		return err
	})
	return stream, err
}

func (w *writer) lastSequence() (uint64, error) {
	stream, err := w.describe()
	if err != nil {
		return 0, err
	}
	return stream.CachedInfo().State.LastSeq, nil
}

// lastOn returns the last message of a subject in this member's replica, or nil.
func (w *writer) lastOn(stream jetstream.Stream, subject string) (*message, error) {
	last, err := stream.GetLastMsgForSubject(w.store.failed, subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return last, err
}

// errEnough ends a scan early.
var errEnough = errors.New("enough has been read")

func unlessEnough(err error) error {
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
