package notice

import (
	"fmt"
	"os/exec"

	"mothership/internal/site"
	"mothership/internal/site/local"
)

// CheckRoute says why a notice could not even set out. It sends and dials nothing.
func CheckRoute(env local.Env) error {
	to, config := recipient(env), env.Settings.Notify
	switch {
	case to.Email == "" && config.Webhook == "":
		return fmt.Errorf("nobody would hear of a failure: set an address with 'site-manager modify --email', or a webhook in the settings")
	case to.Email == "":
		return nil
	}
	if err := site.CheckEmail(to.Email); err != nil {
		return err
	}
	if config.SMTP != "" {
		_, err := smtpClient(config)
		return err
	}
	program := sendmailCommands(config, to.Nodes)[0][0]
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("mail needs %s, which is not installed: install it, or set smtp under [notify] in the settings", program)
	}
	return nil
}
