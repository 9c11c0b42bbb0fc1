package config

import (
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Access says what users other than root and the master's own may do.
type Access struct {
	ExternalAuth       *data.Map `key:"external_auth"`
	PublisherACL       *data.Map `key:"publisher_acl"`
	PublisherBlacklist *data.Map `key:"publisher_acl_blacklist"`
	PermissiveACL      bool      `key:"permissive_acl" default:"false"` // '*' adds to a named user's rules

	TokenExpire time.Duration `key:"token_expire" default:"43200" min:"1" max:"315360000"`
	TokenFile   string        `key:"token_file"` // empty for ~/.salt_token
}
