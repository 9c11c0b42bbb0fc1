package stock

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// maxClear bounds what is decoded for a sender who has proved nothing.
const maxClear = 64 << 10

// An envelope is the outside of a request. Anyone may have written it.
type envelope struct {
	version          int
	id               string // only in protocol 3
	encAlgo, sigAlgo string
	clear            load   // of a sign-in
	sealed           []byte // of any other request
}

var errNotEnvelope = errors.New("the message is not one of Salt's requests")

// parseEnvelope decodes a large message only as far as its sealed load, which it does not copy.
func parseEnvelope(message []byte) (*envelope, error) {
	sealed, rest := cutSealed(message)
	if len(rest) > maxClear {
		return nil, fmt.Errorf("it has %d KiB in clear, and the limit is %d KiB", len(rest)>>10, maxClear>>10)
	}
	outer, err := unpackLoad(rest)
	if err != nil {
		return nil, errors.Join(errNotEnvelope, err)
	}
	e := &envelope{version: outer.number("version"), id: outer.text("id"), encAlgo: outer.text("enc_algo"), sigAlgo: outer.text("sig_algo")}
	switch inner := outer.nested("load"); {
	case outer.text("enc") == "aes" && len(sealed) > 0:
		e.sealed = sealed
	case outer.text("enc") == "clear" && inner.Map != nil:
		e.clear = inner
	default:
		return nil, errNotEnvelope
	}
	return e, nil
}

// cutSealed returns the value of load if it is a string, and the message with None in its place.
func cutSealed(message []byte) (sealed, rest []byte) {
	unread := bytes.NewReader(message)
	decoder := msgpack.NewDecoder(unread)
	entries, _ := decoder.DecodeMapLen()
	for range entries {
		key, isText := nextString(decoder, message, unread)
		start := len(message) - unread.Len()
		value, isString := nextString(decoder, message, unread)
		if !isText || !isString {
			break // Salt writes enc, then load; both are strings if the load is sealed.
		}
		if string(key) == "load" {
			return value, append(append(bytes.Clone(message[:start]), msgpackNone), message[len(message)-unread.Len():]...)
		}
	}
	return nil, message
}

const msgpackNone = 0xc0

func nextString(decoder *msgpack.Decoder, message []byte, unread *bytes.Reader) ([]byte, bool) {
	size, err := decoder.DecodeBytesLen()
	if err != nil || size < 0 || size > unread.Len() {
		return nil, false
	}
	start := len(message) - unread.Len()
	unread.Reset(message[start+size:])
	return message[start : start+size], true
}

// A load is a map from a minion. A field that is missing, or of another type, reads as zero.
type load struct{ *data.Map }

func unpackLoad(packed []byte) (load, error) {
	value, err := data.UnpackSalt(packed)
	fields, isMap := value.(*data.Map)
	if err == nil && !isMap {
		err = fmt.Errorf("got %s, want dict", data.TypeName(value))
	}
	return load{fields}, err
}

func (l load) text(name string) string {
	text, _ := l.Value(name).(string)
	return text
}

// raw returns text or bytes, which are one type to Salt.
func (l load) raw(name string) []byte {
	if raw, isBytes := l.Value(name).([]byte); isBytes {
		return raw
	}
	return []byte(l.text(name))
}

func (l load) number(name string) int {
	number, _ := data.Number(l.Value(name))
	return int(number)
}

func (l load) items(name string) []data.Value {
	items, _ := data.Items(l.Value(name))
	return items
}

func (l load) nested(name string) load { return loadOf(l.Value(name)) }

func loadOf(value data.Value) load {
	fields, _ := value.(*data.Map)
	return load{fields}
}
