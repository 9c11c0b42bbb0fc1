package api

import (
	"bytes"
	"math"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// writePiece is how much a client must take within client_timeout.
const writePiece = 64 << 10

// A reply is a ResponseWriter that gives up on a client which stops reading, however long the reply is.
type reply struct {
	http.ResponseWriter
	patience time.Duration
	status   int // 0 until it is sent
}

func (w *reply) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *reply) WriteHeader(status int) {
	w.status = status
	w.extend()
	w.ResponseWriter.WriteHeader(status)
}

func (w *reply) Write(p []byte) (written int, err error) {
	if w.status == 0 {
		w.WriteHeader(http.StatusOK)
	}
	for len(p) > written && err == nil {
		var n int
		w.extend()
		n, err = w.ResponseWriter.Write(p[written:min(len(p), written+writePiece)])
		written += n
	}
	return written, err
}

func (w *reply) extend() {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.patience)) // If it is closed, Write says so.
}

// push writes a part of a stream, and sends it at once.
func (w *reply) push(p []byte) error {
	if _, err := w.Write(p); err != nil {
		return err
	}
	return http.NewResponseController(w.ResponseWriter).Flush()
}

// negotiate returns the type of reply that an Accept header likes best, or "" if it takes neither.
func negotiate(accept string) (best string) {
	if accept == "" || accept == jsonType {
		return jsonType
	}
	var bestWeight float64
	for choice := range strings.SplitSeq(accept, ",") {
		kind, params, _ := mime.ParseMediaType(choice)
		weight, err := strconv.ParseFloat(params["q"], 64)
		if err != nil {
			weight = 1
		}
		switch {
		case weight <= bestWeight:
		case isYAML(kind):
			best, bestWeight = yamlType, weight
		case kind == jsonType:
			best, bestWeight = jsonType, weight
		case kind == "*/*" || kind == "application/*":
			best, bestWeight = jsonType, weight*0.9999 // A type that is named wins a tie.
		}
	}
	return best
}

// send replies with a value, in the type that the caller asked for.
func (r *request) send(status int, v data.Value) error {
	if negotiate(r.Header.Get("Accept")) != yamlType {
		r.sendBytes(status, jsonType, appendJSON(nil, v))
		return nil
	}
	text, err := yaml.Dump(v, yaml.DumpOptions{})
	if err != nil {
		text, err = yaml.Dump(tame(v, 0), yaml.DumpOptions{})
	}
	if err == nil {
		r.sendBytes(status, yamlType, []byte(text))
	}
	return err
}

// sendReturn replies with items in Salt's envelope.
func (r *request) sendReturn(items ...data.Value) error {
	return r.send(http.StatusOK, r.envelope("return", &data.List{Items: items}))
}

// envelope returns a reply's map, with the request's notices if it has any.
func (r *request) envelope(pairs ...data.Value) *data.Map {
	envelope := data.MapOf(pairs...)
	if len(r.notices) > 0 {
		envelope.Set("notices", data.ListOf(r.notices...))
	}
	return envelope
}

func (r *request) sendBytes(status int, kind string, body []byte) {
	r.reply.Header().Set("Content-Type", kind)
	r.reply.Header().Set("Content-Length", strconv.Itoa(len(body)))
	r.reply.WriteHeader(status)
	_, _ = r.reply.Write(body) // The caller has gone.
}

// appendJSON writes ASCII, as Salt does, so that curl shows a terminal no control character.
func appendJSON(buf []byte, v data.Value) []byte {
	options := data.JSONOptions{EnsureASCII: true, EscapeControls: true}
	text, err := data.AppendJSON(buf, v, options)
	if added := text[len(buf):]; err != nil || bytes.Contains(added, []byte("NaN")) || bytes.Contains(added, []byte("Infinity")) {
		text, _ = data.AppendJSON(buf, tame(v, 0), options) // Only depth makes it fail.
	}
	return text
}

// tame puts text in the place of what JSON cannot hold, so that one minion's return cannot spoil a whole reply.
func tame(v data.Value, depth int) data.Value {
	items, isList := data.Items(v)
	switch m, isMap := v.(*data.Map); {
	case (isList || isMap) && depth >= data.MaxDepth-1:
		return "ERROR: " + data.ErrTooDeep.Error()
	case isList:
		tamed := &data.List{}
		for _, item := range items {
			tamed.Items = append(tamed.Items, tame(item, depth+1))
		}
		return tamed
	case isMap:
		tamed := data.NewMap(m.Len())
		for key, value := range m.All() {
			tamed.Set(key, tame(value, depth+1))
		}
		return tamed
	}
	if number, isFloat := v.(float64); isFloat && (math.IsNaN(number) || math.IsInf(number, 0)) {
		return data.Str(v)
	}
	return v
}

// sendError replies with why a request failed, unless a reply has begun.
func (r *request) sendError(err error) {
	if r.reply.status != 0 {
		return
	}
	status, message := explain(err)
	switch status {
	case http.StatusUnauthorized:
		r.reply.Header().Set("WWW-Authenticate", "Session")
	case http.StatusInternalServerError:
		r.server.log.Error("a request failed", "route", r.Pattern, "error", err)
	}
	envelope := r.envelope("status", status, "return", message)
	if len(r.completed) > 0 {
		envelope.Set("completed", data.ListOf(r.completed...))
	}
	_ = r.send(status, envelope) // There is no other way to tell the caller.
}
