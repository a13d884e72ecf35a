package settings

// Callback is the redirect URI, to which the provider sends a browser back.
func (p Portal) Callback() string { return p.Origin() + "/portal/callback" }
