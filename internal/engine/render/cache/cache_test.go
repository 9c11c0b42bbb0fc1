package cache

import "testing"

func TestCacheKeepsWhatIsUsedAndForgetsTheRest(t *testing.T) {
	var c Cache[int, int]
	for i := range 100 {
		c.Put(i, -i, generationSize/10)
		if _, ok := c.Get(0); !ok {
			t.Fatalf("the entry in use was forgotten after %d others", i)
		}
	}
	if _, ok := c.Get(1); ok {
		t.Error("an unused entry outlived ten generations")
	}
	if got, _ := c.Get(99); got != -99 {
		t.Errorf("the latest entry is %d", got)
	}
	c.Put(100, 0, generationSize+1)
	if _, ok := c.Get(100); ok {
		t.Error("an entry larger than the cache was kept")
	}
}

func TestSieveKnowsTheSecondSighting(t *testing.T) {
	var s Sieve
	if s.Again("a") || !s.Again("a") || s.Again("b") {
		t.Error("want only the second a")
	}
}
