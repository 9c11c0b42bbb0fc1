package config

// Pillar holds the settings of pillar.
type Pillar struct{}

// finish checks and completes what tags cannot.
func (*Pillar) finish(*loader) error { return nil }
