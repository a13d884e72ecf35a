package executor

import (
	"testing"

	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/local"
)

func TestASecretThatIsNewerThanTheOutputIsMasked(t *testing.T) {
	env := local.Env{Config: site.Root{Dir: t.TempDir()}}
	masked := masking(env, 0)
	masked("the first line")
	if err := files.Write(env.Config.State("secrets", "shop", "password"), []byte("hush-hush"), files.Private); err != nil {
		t.Fatal(err)
	}
	if got := masked("it is hush-hush"); got != "it is ***" {
		t.Error(got)
	}
}
