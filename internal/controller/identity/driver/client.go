package driver

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"mothership/internal/controller/identity/api"
	"mothership/internal/files"
	"mothership/internal/identity"
	"mothership/internal/site/local"
)

// setAside ends the name of the file that holds a client while its application is taken down.
// A guest that comes back from the archive or from a snapshot still has that id and secret, and would admit nobody with others.
const setAside = ".aside.json"

type oidcClient struct {
	ID     string `json:"id"`
	Secret string `json:"secret"`
}

func (a *application) clientFile(ending string) string {
	return identity.ClientFile(a.env.Config, a.slug, ending)
}

func (a *application) clientSettings(p api.Provider) string {
	return fmt.Sprintf("OIDC_CLIENT_ID=%s\nOIDC_CLIENT_SECRET=%s\nOIDC_ISSUER=%s\nOIDC_DISCOVERY_URI=%[3]s.well-known/openid-configuration\n", p.ClientID, p.ClientSecret, a.issuer())
}

func (a *application) makeClientDir() error {
	return errors.Join(files.MakeDir(a.env.Config.State("secrets"), 0o700), files.MakeDir(filepath.Dir(a.clientFile(".env")), 0o700))
}

func (a *application) storeClient(context.Context) error {
	provider := a.providers[oidcProviders]
	if err := errors.Join(a.makeClientDir(), files.Remove(a.clientFile(setAside))); err != nil {
		return err
	}
	if err := files.Write(a.clientFile(".secret"), []byte(provider.ClientSecret+"\n"), files.Private); err != nil {
		return err
	}
	return files.Write(a.clientFile(".env"), []byte(a.clientSettings(provider)), files.Private)
}

func (a *application) setClientAside() error {
	provider, exists := a.providers[oidcProviders]
	if !exists {
		return nil
	}
	if err := a.makeClientDir(); err != nil {
		return err
	}
	return files.WriteJSON(a.clientFile(setAside), oidcClient{provider.ClientID, provider.ClientSecret}, files.Private)
}

// takeClientUp gives a new provider the client that was set aside, if there is one.
func (a *application) takeClientUp(provider api.Body) error {
	var c oidcClient
	found, err := files.ReadJSON(a.clientFile(setAside), &c)
	if found && err == nil {
		a.client.Conceal(c.Secret)
		provider["client_id"], provider["client_secret"] = c.ID, c.Secret
	}
	return err
}

// ForgetClient deletes the client that was set aside for a module.
func ForgetClient(env local.Env, module string) error {
	return files.Remove(identity.ClientFile(env.Config, identity.Slug(module), setAside))
}
