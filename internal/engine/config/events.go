package config

import "time"

// Events holds the settings of a master's event bus.
type Events struct {
	KeepEvents          time.Duration `key:"keep_events_seconds" default:"86400" min:"60"`
	KeepEventsMegabytes int           `key:"keep_events_megabytes" default:"256" min:"4" max:"1000000000"`
	MinionEventRate     int           `key:"minion_event_rate" default:"100" min:"0" max:"1000000"` // 0 for no limit

	AuthEvents          bool          `key:"auth_events" default:"true"`
	RefreshEvents       bool          `key:"minion_data_cache_events" default:"true"`
	LegacyStartupEvents bool          `key:"enable_legacy_startup_events" default:"true"`
	PresenceEvents      *bool         `key:"presence_events"` // nil for changes only
	PresenceInterval    time.Duration `key:"loop_interval" default:"60" min:"1"`
}
