// Package publishers embeds the Node, Python and Ruby publishers, so that stoat runs without a checkout.
package publishers

import (
	"embed"
	"io/fs"
)

//go:embed node/*.js node/package.json node/package-lock.json python/*.py python/requirements.txt ruby/*.rb
var sources embed.FS

// Sources has a folder for each language.
func Sources() fs.FS { return sources }
