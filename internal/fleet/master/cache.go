package master

// A cache is where facts and the mine are kept, if not in the master's own store.
type cache struct{}

func (m *Master) openCache() error { return nil }
func (m *Master) closeCache()      {}
