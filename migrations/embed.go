// Package migrations is the installed copy of the migrations, for a site that has no checkout of the control plane.
package migrations

import "embed"

// Scripts holds every migration of this release.
//
//go:embed *.sh
var Scripts embed.FS
