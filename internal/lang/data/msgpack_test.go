package data

import (
	"bytes"
	"errors"
	"flag"
	"testing"
	"unsafe"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// The command line is parsed later, so -rapid.seed still overrides this.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// values generates anything that JSON can hold, with more leaves and keys if they are given.
func values(depth int, more ...*rapid.Generator[Value]) *rapid.Generator[Value] {
	text := rapid.String().AsAny()
	leaf := rapid.OneOf(append(more, text, rapid.Just[Value](nil), rapid.Bool().AsAny(), rapid.Int().AsAny(), rapid.Float64().AsAny())...)
	if depth == 0 {
		return leaf
	}
	key := text
	if more != nil {
		key = leaf
	}
	members := rapid.SliceOfN(values(depth-1, more...), 0, 4)
	list := rapid.Map(members, func(items []Value) Value { return &List{Items: items} })
	return rapid.OneOf(leaf, list, rapid.Custom(func(t *rapid.T) Value {
		m := &Map{}
		for _, member := range members.Draw(t, "members") {
			m.Set(key.Draw(t, "key"), member)
		}
		return m
	}))
}

func TestPackKeepsTypesAndOrder(t *testing.T) {
	var interner Interner
	rapid.Check(t, func(t *rapid.T) {
		v := MapOf(Tuple{1, "a"}, values(3, rapid.SliceOf(rapid.Byte()).AsAny()).Draw(t, "v"))
		packed, err := Pack(v)
		if err != nil {
			t.Fatal(err)
		}
		if back, err := interner.UnpackMap(packed); err != nil || Repr(back) != Repr(v) {
			t.Fatalf("got %s, %v; want %s", Repr(back), err, Repr(v))
		}
	})
}

func TestPackRefusesWhatCannotBeSent(t *testing.T) {
	if _, err := Pack(holdsItself()); !errors.Is(err, ErrTooDeep) {
		t.Errorf("a list that holds itself: got %v", err)
	}
	if _, err := Pack(MapOf("a", struct{}{})); err == nil {
		t.Error("packed a struct")
	}
}

func TestUnpackRefusesBadInput(t *testing.T) {
	for name, packed := range map[string]string{
		"empty":         "",
		"trailing data": "\x01\x01",
		"a huge string": "\xdb\xff\xff\xff\xff",
		"a huge list":   "\xdd\xff\xff\xff\xff",
		"a huge map":    "\xdf\xff\xff\xff\xff",
		"a map as key":  "\x81\x80\x01",
		"an extension":  "\xd4\x01\x01",
		"too deep":      string(bytes.Repeat([]byte{0x91}, MaxDepth+1)) + "\x01",
	} {
		if v, err := Unpack([]byte(packed)); err == nil {
			t.Errorf("%s: got %s", name, Repr(v))
		}
	}
	if _, err := UnpackMap([]byte{0x90}); err == nil {
		t.Error("UnpackMap took a list")
	}
}

func TestInternerSharesShortStrings(t *testing.T) {
	var interner Interner
	first, _ := interner.Unpack([]byte("\xa5Linux"))
	second, _ := interner.Unpack([]byte("\xa5Linux"))
	if unsafe.StringData(first.(string)) != unsafe.StringData(second.(string)) {
		t.Error("the strings are separate copies")
	}
}

func TestInternerSharesInnerContainersOnly(t *testing.T) {
	var interner Interner
	packed, _ := Pack(MapOf("flags", ListOf("fpu", "sse"), "other", ListOf("fpu")))
	first, _ := interner.UnpackMap(packed)
	second, _ := interner.UnpackMap(packed)
	if first == second || first.Value("flags") != second.Value("flags") || Repr(second.Value("other")) != "['fpu']" {
		t.Errorf("got %s at %p and %s at %p, want two maps that share their lists", Repr(first), first, Repr(second), second)
	}
}

func FuzzUnpack(f *testing.F) {
	seed, _ := Pack(MapOf("a", ListOf[Value](nil, true, -1, 1.5, []byte("b")), Tuple{1}, "c"))
	f.Add(seed)
	f.Add([]byte("\xcf\xff\xff\xff\xff\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, packed []byte) {
		v, err := Unpack(packed)
		if err != nil {
			return
		}
		again, err := Pack(v)
		if err != nil {
			t.Fatal(err)
		}
		if back, err := Unpack(again); err != nil || Repr(back) != Repr(v) {
			t.Fatalf("got %s, %v; want %s", Repr(back), err, Repr(v))
		}
	})
}
