package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
)

// A guard checks bearers: the portal's local ones, and those of the site's OIDC provider if it has one.
type guard struct {
	local    *oidc.IDTokenVerifier
	provider atomic.Pointer[oidc.IDTokenVerifier]
}

// newGuard takes the portal's key set, or the URL at which the portal serves it.
func newGuard(ctx context.Context, keys string) (*guard, error) {
	source := oidc.KeySet(oidc.NewRemoteKeySet(ctx, keys))
	if !strings.HasPrefix(keys, "http") {
		var set jose.JSONWebKeySet
		if err := json.Unmarshal([]byte(keys), &set); err != nil {
			return nil, fmt.Errorf("PORTAL_KEYS: %w", err)
		}
		static := new(oidc.StaticKeySet)
		for _, key := range set.Keys {
			static.PublicKeys = append(static.PublicKeys, key.Key)
		}
		source = static
	}
	return &guard{local: oidc.NewVerifier("addon-manager", source, &oidc.Config{ClientID: "addon-portal", SupportedSigningAlgs: []string{oidc.EdDSA}})}, nil
}

func (g *guard) verify(ctx context.Context, bearer string) (*oidc.IDToken, error) {
	token, err := g.local.Verify(ctx, bearer)
	if err == nil || os.Getenv("OIDC_ISSUER") == "" {
		return token, err
	}
	if g.provider.Load() == nil {
		found, err := oidc.NewProvider(ctx, os.Getenv("OIDC_ISSUER"))
		if err != nil {
			return nil, err
		}
		g.provider.Store(found.Verifier(&oidc.Config{ClientID: cmp.Or(os.Getenv("OIDC_AUDIENCE"), "addon-portal")}))
	}
	return g.provider.Load().Verify(ctx, bearer)
}

// admin answers admins with a status and a JSON value, and refuses all others.
func (g *guard) admin(answer func(r *http.Request, user string) (int, any)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var claims struct {
			Name   string                   `json:"preferred_username"`
			Groups []string                 `json:"groups"`
			Realm  struct{ Roles []string } `json:"realm_access"`
		}
		token, err := g.verify(r.Context(), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		switch {
		case err != nil || token.Claims(&claims) != nil:
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "sign in first", http.StatusUnauthorized)
		case !slices.Contains(append(claims.Groups, claims.Realm.Roles...), cmp.Or(os.Getenv("ADMIN_ROLE"), "zaentrum-admin")):
			http.Error(w, "this is for admins", http.StatusForbidden)
		default:
			r.Body = http.MaxBytesReader(w, r.Body, 16<<10)
			status, value := answer(r, cmp.Or(claims.Name, token.Subject))
			if err, failed := value.(error); failed {
				value = map[string]string{"error": err.Error()}
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(value)
		}
	}
}
