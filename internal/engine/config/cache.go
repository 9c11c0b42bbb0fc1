package config

// Cache holds the settings of where facts are kept.
type Cache struct{}

func (*Cache) finish(*loader) error { return nil }
