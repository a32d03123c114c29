// Package consumers embeds the Node, Python and Ruby consumers, so that stoat runs without a checkout.
// They load the publishers' code from ../../publishers.
package consumers

import (
	"embed"
	"io/fs"
)

//go:embed node/*.js python/*.py ruby/*.rb
var sources embed.FS

// Sources has a folder for each language.
func Sources() fs.FS { return sources }
