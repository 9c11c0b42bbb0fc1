package hostnet

// saltsNames has none that differ from the system's.
func saltsNames() map[int]string { return nil }
