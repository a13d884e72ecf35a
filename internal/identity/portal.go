package identity

import (
	"mothership/internal/engine"
	"mothership/internal/settings"
)

// PortalClient is the portal's application, and its client id.
// It is a public client: PKCE protects its code, so the portal, which can read no secret of the site's, needs none.
const PortalClient = "addon-portal"

// PortalGraph is the application of the portal that the settings describe.
func PortalGraph(portal settings.Portal) engine.Graph {
	return ApplicationGraph(PortalClient, ApplicationSpec{URL: portal.Origin(), RedirectURIs: []string{portal.Callback()}, AdminGroup: portal.AdminRole})
}
