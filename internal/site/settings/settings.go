// Package settings reads the file that describes the host. The site is described by site.json, and nothing is in both.
package settings

import (
	"fmt"
	"time"
)

// Settings is the whole file, with defaults filled in. docs/settings.md explains each key.
type Settings struct {
	BinDir     string     `toml:"bin_dir"`
	RunDir     string     `toml:"run_dir"`
	Update     Update     `toml:"update"`
	Git        Git        `toml:"git"`
	Notify     Notify     `toml:"notify"`
	Podman     Podman     `toml:"podman"`
	Kubernetes Kubernetes `toml:"kubernetes"`
	Portal     Portal     `toml:"portal"`
	Proxy      Proxy      `toml:"proxy"`
	Backup     Backup     `toml:"backup"`
	OPNsense   Device     `toml:"opnsense"`
	Proxmox    Device     `toml:"proxmox"`
	Authentik  Device     `toml:"authentik"`
	UniFi      Device     `toml:"unifi"`
	RouterOS   Device     `toml:"routeros"`
}

// Update configures the update run.
type Update struct {
	Repository    string   `toml:"repository"`
	Builder       string   `toml:"builder"`
	Flake         string   `toml:"flake"`
	FlakeInput    string   `toml:"flake_input"`
	SigningKeys   []string `toml:"signing_keys"`
	StoreFreeMB   Number   `toml:"store_free_mb"`
	BootFreeMB    Number   `toml:"boot_free_mb"`
	Jobs          Number   `toml:"jobs"`
	Probes        []string `toml:"probes"`
	ScriptTimeout Duration `toml:"script_timeout"`
	ReadyTimeout  Duration `toml:"ready_timeout"`
}

// Git says how to sign in at remotes.
type Git struct {
	// TokenFiles maps a host, or a host with the start of a path, to the file that holds its token.
	TokenFiles map[string]string `toml:"token_files"`
}

// Notify lists the routes that a notice takes.
type Notify struct {
	Sendmail         []string `toml:"sendmail"`
	SMTP             string   `toml:"smtp"`
	SMTPPasswordFile string   `toml:"smtp_password_file"`
	From             string   `toml:"from"`
	Webhook          string   `toml:"webhook"`
	WebhookTokenFile string   `toml:"webhook_token_file"`
	Heartbeat        string   `toml:"heartbeat"`
	Grace            Duration `toml:"grace"`
}

// Podman says where Podman listens, and how its containers are watched.
type Podman struct {
	Socket        string   `toml:"socket"`
	Resync        Duration `toml:"resync"`
	ProbeInterval Duration `toml:"probe_interval"`
	Settle        Duration `toml:"settle"`
	AnswerTimeout Duration `toml:"answer_timeout"`
	CheckImages   bool     `toml:"check_images"`
}

// Backup says which restic reads and writes the containers' data.
type Backup struct {
	// Image has restic on its PATH. With "", this machine's restic is used.
	Image string `toml:"image"`
}

// A Device is an outside system that is reached over HTTPS. docs/devices.md explains each key.
type Device struct {
	URL             string   `toml:"url"`
	FallbackURLs    []string `toml:"fallback_urls"`
	CredentialsFile string   `toml:"credentials_file"`
	CAFile          string   `toml:"ca_file"`
	Fingerprint     string   `toml:"fingerprint"`
}

// A Duration is written as "90s" or "5m".
type Duration struct{ time.Duration }

// UnmarshalText reads a duration.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(string(text)); err != nil || d.Duration < 0 {
		return fmt.Errorf("%q is not a duration such as \"30s\" or \"5m\"", text)
	}
	return nil
}

// A Number is a whole number, in quotes or not.
type Number int

// UnmarshalText reads a number.
func (n *Number) UnmarshalText(text []byte) error {
	if _, err := fmt.Sscanf(string(text)+"\n", "%d\n", (*int)(n)); err != nil {
		return fmt.Errorf("%q is not a whole number", text)
	}
	return nil
}
