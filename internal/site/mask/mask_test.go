package mask_test

import (
	"os"
	"path/filepath"
	"testing"

	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/mask"
)

func TestKnownSecretsAndLoginsAreHidden(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for name, content := range map[string]string{
		".state/secrets/shop/db":       "p@ss word/1\n",
		".state/secrets/shop/longer":   "\ufeffp@ss word/1-and-more\r\n",
		".state/secrets/shop/pin":      "shop\n",
		".state/secrets/.oidc/app.env": "OIDC_CLIENT_ID=public-id\n",
		".proxmox-credentials.txt":     "token=root@pam!ci=1111-2222\n",
		".mikrotik-credentials/a.txt":  "username=operator\r\npassword = \"switch-pw\"\r\n",
		"smtp":                         "mail-password\n",
		"git":                          "deploy:git-token\n",
	} {
		file := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	env := local.Env{Config: site.Root{Dir: home}}
	env.Settings.Notify.SMTPPasswordFile = filepath.Join(home, "smtp")
	env.Settings.Notify.Webhook = "https://ntfy.example/alerts"
	env.Settings.Notify.Heartbeat = "https://ping.example/0123456789abcdef"
	env.Settings.Git.TokenFiles = map[string]string{"git.example": filepath.Join(home, "git")}
	masker := mask.For(env, "only-in-podman")

	for text, want := range map[string]string{
		"a p@ss word/1 b p@ss word/1-and-more":       "a *** b ***",
		"p%40ss+word%2F1 p%40ss%20word%2F1":          "*** ***",
		"1111-2222 switch-pw mail-password":          "*** *** ***",
		"git-token only-in-podman":                   "*** ***",
		"POST https://ntfy.example/alerts: 3 alerts": "POST ***: 3 alerts",
		"GET /0123456789abcdef":                      "GET /***",
		"postgres://app:a/b@c@db/app failed":         "postgres://app:***@db/app failed",
		"redis://:pw@cache https://tok@git.example":  "redis://:***@cache https://***@git.example",
		"http://web:80/?to=amqp://u:pw@mq":           "http://web:80/?to=amqp://u:***@mq",
	} {
		if got := masker.Text(text); got != want || masker.Text(got) != want {
			t.Errorf("%q became %q, not %q", text, got, want)
		}
	}
	for _, text := range []string{"shop operator OIDC_CLIENT_ID=public-id", "ssh://git@git.example/a", "http://web:8080/users/@anna", "http://[::1]:80/@a"} {
		if got := masker.Text(text); got != text {
			t.Errorf("%q holds no secret, and became %q", text, got)
		}
	}
}
