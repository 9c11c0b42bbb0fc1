package data

import (
	"bytes"
	"fmt"
	"time"
	"unicode/utf8"
)

// The msgpack extensions that Salt writes.
const (
	extDatetime = 78
	extConstant = 79
)

// UnpackSalt decodes msgpack as Salt writes it, where text and bytes share one type, and UTF-8
// tells them apart. A datetime becomes text, and a named constant its value.
func UnpackSalt(packed []byte) (Value, error) {
	return unpacker{packed: packed, fromSalt: true}.whole()
}

func (u *unpacker) textOrBytes() (Value, error) {
	raw, err := u.raw()
	if utf8.Valid(raw) {
		return string(raw), err
	}
	return bytes.Clone(raw), err
}

func (u *unpacker) saltExtension(depth int) (Value, error) {
	kind, size, err := u.DecodeExtHeader()
	if err != nil {
		return nil, err
	}
	switch kind {
	case extDatetime:
		text, _ := u.take(size) // If it is cut short, it is no time.
		moment, err := time.Parse("20060102T15:04:05.000000", string(text))
		if moment.Nanosecond() == 0 {
			return moment.Format(time.DateTime), err
		}
		return moment.Format(time.DateTime + ".000000"), err
	case extConstant:
		pair, err := u.value(depth + 1)
		if items, _ := Items(pair); len(items) == 2 {
			return items[1], err
		}
	}
	return nil, fmt.Errorf("msgpack extension %d cannot be read", kind)
}
