package config

// FileServer holds the settings of the file server.
type FileServer struct{}

// finish checks and completes what tags cannot.
func (*FileServer) finish(*loader) error { return nil }
