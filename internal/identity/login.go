package identity

import (
	"cmp"
	"os"

	"mothership/internal/device/https"
	"mothership/internal/site/settings"
)

// A Login is the way into Authentik. Without a URL, there is no Authentik.
type Login struct{ URL, Token, File string }

// ReadLogin takes it from the settings, the environment and the credentials file, in that order.
func ReadLogin(d settings.Device) (Login, error) {
	file := https.CredentialsFile(d, https.AuthentikCredentials)
	values, err := https.ReadCredentials(file, "token", "url")
	return Login{cmp.Or(d.URL, os.Getenv("AUTHENTIK_URL"), values["url"]), cmp.Or(os.Getenv("AUTHENTIK_TOKEN"), values["token"]), file}, err
}
