package notice

import (
	"errors"
	"fmt"
	"os/exec"

	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/settings"
)

// CheckRoute says why a notice could not even set out. One route is enough. It sends and dials nothing.
func CheckRoute(env local.Env) error {
	to, config := recipient(env), env.Settings.Notify
	switch {
	case config.Webhook != "":
		return nil
	case to.Email == "":
		return errors.New("notices have no route: set an address with 'mothership site modify --email', or a webhook in the settings")
	}
	if err := site.CheckEmail(to.Email); err != nil {
		return err
	}
	if config.SMTP != "" {
		_, err := smtpClient(config)
		return err
	}
	return checkSendmail(config, to)
}

func checkSendmail(config settings.Notify, to address) error {
	program := sendmailCommands(config, to.Nodes)[0][0]
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("mail needs %s, which is not installed: install it, or set smtp under [notify] in the settings", program)
	}
	return nil
}

// wantsMail is false on a site that has a webhook and has not set up mail. Its address is then only the owner's address.
func wantsMail(config settings.Notify, to address) bool {
	setUp := config.SMTP != "" || len(config.Sendmail) > 0
	return to.Email != "" && (config.Webhook == "" || setUp || checkSendmail(config, to) == nil)
}
