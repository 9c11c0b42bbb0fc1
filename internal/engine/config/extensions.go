package config

// Extensions holds the settings of extensions.
type Extensions struct{}

// finish checks and completes what tags cannot.
func (*Extensions) finish(*loader) error { return nil }
