package data

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
)

func parsed(t *testing.T, text string) Value {
	t.Helper()
	v, err := ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func holdsItself() *List {
	loop := &List{}
	loop.Items = append(loop.Items, loop)
	return loop
}

func TestEqualFollowsPython(t *testing.T) {
	for _, c := range []struct {
		a, b Value
		want bool
	}{
		{1, 1.0, true},
		{true, 1, true},
		{1<<53 + 1, float64(1 << 53), false},
		{"1", 1, false},
		{nil, false, false},
		{"a", []byte("a"), false},
		{math.NaN(), math.NaN(), false},
		{ListOf(1), ListOf(1.0), true},
		{ListOf(1), Tuple{1}, false},
		{1, Tuple{ListOf(1)}, false},
		{MapOf("a", 1, "b", 2), MapOf("b", 2, "a", 1), true},
		{MapOf("a", nil), MapOf("b", nil), false},
		{holdsItself(), holdsItself(), false},
	} {
		if Equal(c.a, c.b) != c.want || Equal(c.b, c.a) != c.want {
			t.Errorf("%s == %s: want %v", Repr(c.a), Repr(c.b), c.want)
		}
	}
}

func TestTruthy(t *testing.T) {
	for want, values := range map[bool][]Value{
		false: {nil, false, 0, 0.0, "", []byte{}, &List{}, Tuple{}, &Map{}},
		true:  {true, -1, 0.5, "False", []byte{0}, ListOf(0), Tuple{nil}, MapOf(0, 0)},
	} {
		for _, v := range values {
			if Truthy(v) != want {
				t.Errorf("Truthy(%s): want %v", Repr(v), want)
			}
		}
	}
}

func TestReprFollowsPython(t *testing.T) {
	for want, v := range map[string]Value{
		"[1.0, 1e+16, 0.0001, 1e-05, -inf, nan]": ListOf(1, 1e16, 1e-4, 1e-5, math.Inf(-1), math.NaN()),
		"{None: (True,), 1: ()}":                 MapOf(nil, Tuple{true}, 1, Tuple{}),
		`("it's", '"\'')`:                        Tuple{"it's", `"'`},
		`'é\n\x1b\u202e\udcff'`:                  "é\n\x1b\u202e\xff",
		`b'a\xc3\xa9'`:                           []byte("aé"),
		"[[...]]":                                holdsItself(),
	} {
		if got := Repr(v); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestMapKeepsOrderWithAndWithoutItsIndex(t *testing.T) {
	for _, size := range []int{5, 2 * indexFrom} {
		m := &Map{}
		var want []Value
		for i := size; i > 0; i-- {
			m.Set(i, i)
			want = append(want, i)
		}
		m.Set(2.0, "two")
		m.Set(Tuple{1, "a"}, "tuple")
		copied := m.Copy()
		if !m.Delete(Tuple{true, "a"}) || !m.Delete(size) || m.Delete("absent") {
			t.Errorf("size %d: Delete misreported", size)
		}
		if !slices.Equal(m.Keys(), want[1:]) || !copied.Has(size) {
			t.Errorf("size %d: keys are %v", size, m.Keys())
		}
		for _, m := range []*Map{m, copied, m.Sorted()} {
			if got, _ := m.Get(2); got != "two" {
				t.Errorf("size %d: got %v under 2", size, got)
			}
		}
	}
}

func TestALargeMapFindsWhatIsLeftAfterEachDeletion(t *testing.T) {
	m := &Map{}
	order := rand.New(rand.NewPCG(1, 2)).Perm(2 * indexFrom)
	for key := range order {
		m.Set(key, key)
	}
	for _, gone := range order {
		m.Delete(gone)
		m.Set(len(order)+gone, len(order)+gone)
		for _, m := range []*Map{m, m.Copy(), m.Sorted()} {
			for key := range m.All() {
				if got, _ := m.Get(key); got != key || m.Has(gone) || m.Len() != len(order) {
					t.Fatalf("after deleting %d, got %v under %v", gone, got, key)
				}
			}
		}
	}
}

func TestSorted(t *testing.T) {
	m := MapOf("b", 0, 10, 0, "B", 0, 2.5, 0)
	if got := Repr(m.Sorted()); got != "{2.5: 0, 10: 0, 'B': 0, 'b': 0}" || m.Keys()[0] != "b" {
		t.Errorf("got %s from %s", got, Repr(m))
	}
	if m.Sortable() || !MapOf(1, 0, 2.5, 0).Sortable() || !MapOf("a", 0).Sortable() {
		t.Error("only keys of one kind are sortable")
	}
}

func TestNilMapReadsAsEmpty(t *testing.T) {
	var m *Map
	if m.Len() != 0 || m.Has(1) || m.Value("a") != nil || len(m.Keys()) != 0 || m.Clone().Len() != 0 {
		t.Error("a nil map has content")
	}
}

func TestCloneSharesNothing(t *testing.T) {
	inner := ListOf(1)
	clone := Clone(MapOf("a", Tuple{ListOf(inner)}))
	inner.Items[0] = 2
	if got := Repr(clone); got != "{'a': ([[1]],)}" {
		t.Errorf("got %s", got)
	}
}

func TestMergeInto(t *testing.T) {
	for mergeLists, want := range map[bool]string{
		false: "{'m': {'a': 1, 'b': 2}, 'l': [2, 3], 's': {'x': 1}}",
		true:  "{'m': {'a': 1, 'b': 2}, 'l': [1, 2, 3], 's': {'x': 1}}",
	} {
		dest := parsed(t, `{"m": {"a": 1}, "l": [1, 2], "s": "text"}`).(*Map)
		src := parsed(t, `{"s": {"x": 1}, "m": {"b": 2}, "l": [2, 3]}`).(*Map)
		MergeInto(dest, src, mergeLists)
		src.Value("s").(*Map).Set("x", "changed later")
		if got := Repr(dest); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLookup(t *testing.T) {
	v := MapOf("racks", ListOf[Value]("a", MapOf("k", "member"), "z"), "ports", MapOf(80, "web", true, "on"), "none", nil)
	for path, want := range map[string]string{
		"racks:0": "a", "racks:-1": "z", "racks:k": "member", "ports:80": "web", "ports:True": "on", "none": "None",
		"racks:3": "", "racks:-4": "", "racks:0:0": "", "ports:": "", "absent": "",
	} {
		if got, found := Lookup(v, path, ":"); found != (want != "") || (found && Str(got) != want) {
			t.Errorf("Lookup(%q) = %v, %v; want %q", path, got, found, want)
		}
	}
}

func TestAssignLosesNothing(t *testing.T) {
	for _, c := range []struct {
		from Value
		want any
		ok   bool
	}{
		{5, "5", true},
		{" 5 ", 5, true},
		{2, 2.0, true},
		{"TRUE", true, true},
		{1.5, 1500 * time.Millisecond, true},
		{"a", []string{"a"}, true},
		{Tuple{1, "b"}, []string{"1", "b"}, true},
		{Tuple{1}, ListOf(1), true},
		{"7", new(7), true},
		{nil, (*int)(nil), true},
		{1.5, 0, false},
		{true, 0, false},
		{"maybe", false, false},
		{-1, time.Duration(0), false},
		{ListOf(1), "", false},
		{ListOf(&Map{}), []string(nil), false},
		{"text", (*Map)(nil), false},
	} {
		dest := reflect.New(reflect.TypeOf(c.want)).Elem()
		if err := Assign(dest, c.from); (err == nil) != c.ok || !reflect.DeepEqual(dest.Interface(), c.want) {
			t.Errorf("%s as %T: got %v, %v", Repr(c.from), c.want, dest, err)
		}
	}
}
