// Package publishers embeds the Node and Python publishers, so that stoat runs without a checkout.
package publishers

import (
	"embed"
	"io/fs"
)

//go:embed node/*.js node/package.json node/package-lock.json python/*.py python/requirements.txt
var sources embed.FS

// Sources has a folder for each language.
func Sources() fs.FS { return sources }
