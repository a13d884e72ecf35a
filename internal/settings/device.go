package settings

// A Device is an outside system that is reached over HTTPS. docs/devices.md explains each key.
type Device struct {
	URL             string   `toml:"url"`
	FallbackURLs    []string `toml:"fallback_urls"`
	CredentialsFile string   `toml:"credentials_file"`
	CAFile          string   `toml:"ca_file"`
	Fingerprint     string   `toml:"fingerprint"`
}
