package config

// Cluster holds the settings of a cluster.
type Cluster struct{}

func (*Cluster) finish(*loader) error { return nil }
