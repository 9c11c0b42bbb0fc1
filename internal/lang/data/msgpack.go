package data

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// Pack encodes v as msgpack, keeping the order of maps. Tuples become lists, except as keys.
func Pack(v Value) ([]byte, error) {
	var buf bytes.Buffer
	enc := msgpack.GetEncoder()
	defer msgpack.PutEncoder(enc)
	enc.Reset(&buf)
	err := pack(enc, v, 0)
	return buf.Bytes(), err
}

func pack(enc *msgpack.Encoder, v Value, depth int) error {
	if depth > MaxDepth {
		return ErrTooDeep
	}
	switch v := v.(type) {
	case []byte:
		return enc.EncodeBytes(append([]byte{}, v...)) // A nil slice would become None.
	case nil, bool, int, float64, string:
		return enc.Encode(v)
	case *Map:
		err := enc.EncodeMapLen(v.Len())
		for key, value := range v.All() {
			if err == nil {
				err = pack(enc, key, depth+1)
			}
			if err == nil {
				err = pack(enc, value, depth+1)
			}
		}
		return err
	}
	items, ok := Items(v)
	if !ok {
		return fmt.Errorf("cannot send a value of type %s", TypeName(v))
	}
	err := enc.EncodeArrayLen(len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		err = pack(enc, items[i], depth+1)
	}
	return err
}

// Unpack decodes one msgpack value. The input need not be trusted.
func Unpack(packed []byte) (Value, error) { return (*Interner)(nil).Unpack(packed) }

// UnpackMap is Unpack for a value that must be a map.
func UnpackMap(packed []byte) (*Map, error) { return (*Interner)(nil).UnpackMap(packed) }

// Unpack is the package's Unpack, sharing parts with earlier values.
func (in *Interner) Unpack(packed []byte) (Value, error) {
	return unpacker{packed: packed, interner: in}.whole()
}

func (u unpacker) whole() (Value, error) {
	u.Decoder, u.rest = msgpack.GetDecoder(), bytes.NewReader(u.packed)
	defer msgpack.PutDecoder(u.Decoder)
	u.Reset(u.rest)
	v, err := u.value(0)
	if err == nil && u.rest.Len() > 0 {
		err = errTrailingData
	}
	if err != nil {
		return nil, fmt.Errorf("decoding a value: %w", err)
	}
	return v, nil
}

// UnpackMap is the package's UnpackMap, sharing parts with earlier values.
func (in *Interner) UnpackMap(packed []byte) (*Map, error) {
	v, err := in.Unpack(packed)
	m, ok := v.(*Map)
	if err == nil && !ok {
		err = fmt.Errorf("decoding a value: got %s, want dict", TypeName(v))
	}
	return m, err
}

type unpacker struct {
	*msgpack.Decoder
	packed   []byte
	rest     *bytes.Reader
	interner *Interner
	fromSalt bool
	values   int
}

// maxValues bounds what one input can become: a byte may stand for an empty map, which takes many.
const maxValues = 1 << 24

var errTooMany = fmt.Errorf("it holds more than %d values", maxValues)

// maxPrealloc keeps a declared length from reserving memory that the input never fills.
const maxPrealloc = 256

func (u *unpacker) value(depth int) (Value, error) {
	code, err := u.PeekCode()
	switch u.values++; {
	case err != nil:
		return nil, err
	case depth > MaxDepth:
		return nil, ErrTooDeep
	case u.values > maxValues:
		return nil, errTooMany
	case code == msgpcode.Nil:
		return nil, u.DecodeNil()
	case code == msgpcode.True || code == msgpcode.False:
		return u.DecodeBool()
	case code == msgpcode.Float || code == msgpcode.Double:
		return u.DecodeFloat64()
	case u.fromSalt && (msgpcode.IsString(code) || msgpcode.IsBin(code)):
		return u.textOrBytes()
	case u.fromSalt && msgpcode.IsExt(code):
		return u.saltExtension(depth)
	case msgpcode.IsString(code):
		text, err := u.raw()
		return u.interner.intern(text), err
	case msgpcode.IsBin(code):
		raw, err := u.raw()
		return bytes.Clone(raw), err
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		return u.container(u.list, depth)
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		return u.container(u.dict, depth)
	case code == msgpcode.Uint64:
		n, err := u.DecodeUint64()
		if n > math.MaxInt {
			return strconv.FormatUint(n, 10), err
		}
		return int(n), err
	}
	return u.DecodeInt()
}

func (u *unpacker) raw() ([]byte, error) {
	n, err := u.DecodeBytesLen()
	if err != nil {
		return nil, err
	}
	return u.take(n)
}

func (u *unpacker) take(n int) ([]byte, error) {
	if n > u.rest.Len() {
		return nil, io.ErrUnexpectedEOF
	}
	end, err := u.rest.Seek(int64(n), io.SeekCurrent)
	return u.packed[int(end)-n : end], err
}

func (u *unpacker) container(decode func(depth int) (Value, error), depth int) (Value, error) {
	start := len(u.packed) - u.rest.Len()
	v, err := decode(depth)
	if err == nil && depth == 1 {
		v = u.interner.share(u.packed[start:len(u.packed)-u.rest.Len()], v)
	}
	return v, err
}

func (u *unpacker) list(depth int) (Value, error) {
	n, err := u.DecodeArrayLen()
	if err != nil {
		return nil, err
	}
	list := &List{Items: make([]Value, 0, min(n, maxPrealloc))}
	for range n {
		item, err := u.value(depth + 1)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, item)
	}
	return list, nil
}

func (u *unpacker) dict(depth int) (Value, error) {
	n, err := u.DecodeMapLen()
	if err != nil {
		return nil, err
	}
	m := &Map{entries: make([]entry, 0, min(n, maxPrealloc))}
	for range n {
		key, err := u.value(depth + 1)
		if err != nil {
			return nil, err
		}
		if list, ok := key.(*List); ok {
			key = Tuple(list.Items)
		}
		if !Hashable(key) {
			return nil, fmt.Errorf("a %s cannot be a key", TypeName(key))
		}
		value, err := u.value(depth + 1)
		if err != nil {
			return nil, err
		}
		m.Set(key, value)
	}
	return m, nil
}
