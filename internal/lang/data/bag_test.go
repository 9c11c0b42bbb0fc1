package data

import "testing"

func TestABagAgreesWithEqual(t *testing.T) {
	deep := func(v Value) Value { return ListOf[Value](ListOf[Value](MapOf("a", Tuple{MapOf("b", v)}))) }
	values := []Value{
		nil, 1, 1.0, true, "1", []byte("1"), &List{}, &Map{}, Tuple{}, ListOf(1, 2), ListOf(2, 1), ListOf(1.0, 2.0), Tuple{1, 2},
		MapOf("a", 1, "b", 2), MapOf("b", 2.0, "a", true), MapOf("a", 2, "b", 1), MapOf(1, nil), MapOf(true, nil), deep(1), deep(1.0), deep(2),
	}
	for _, held := range values {
		for _, asked := range values {
			var b Bag
			if want := Equal(held, asked); !b.Add(held) || b.Has(asked) != want || b.Add(asked) == want {
				t.Errorf("a bag of %s, asked for %s: want %v", Repr(held), Repr(asked), want)
			}
		}
	}
}
