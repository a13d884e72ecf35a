package settings

// A Device is an outside system that is reached over HTTPS.
type Device struct {
	URL             string `toml:"url"`
	CredentialsFile string `toml:"credentials_file"`
	CAFile          string `toml:"ca_file"`
	Fingerprint     string `toml:"fingerprint"`
}
