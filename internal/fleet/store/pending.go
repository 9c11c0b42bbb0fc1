package store

// A Pending is a write that is queued. The zero Pending is one that had nothing to do.
type Pending struct{ result chan error }

// NewPending returns a Pending, and the function that ends it, to be called once.
func NewPending() (p Pending, done func(error)) {
	p.result = make(chan error, 1)
	return p, func(err error) { p.result <- err }
}

// Refused returns a Pending that has failed.
func Refused(err error) Pending {
	p, done := NewPending()
	done(err)
	return p
}

// Wait returns when the write is synced. Call it at most once.
func (p Pending) Wait() error {
	if p.result == nil {
		return nil
	}
	return <-p.result
}
