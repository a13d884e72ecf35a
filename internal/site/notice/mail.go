package notice

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"mothership/internal/device/ssh"
	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/settings"
)

// maxMailLine is the length of the longest line that RFC 5322 allows.
const maxMailLine = 998

func sendMail(ctx context.Context, config settings.Notify, to address, subject, body string) error {
	if err := site.CheckEmail(to.Email); err != nil {
		return err
	}
	// A program gets the body as it is, so that paths and commands stay on one line, unless a relay would refuse a line.
	encoding := mail.NoEncoding
	if config.SMTP != "" || slices.ContainsFunc(strings.Split(body, "\n"), func(line string) bool { return len(line) > maxMailLine }) {
		encoding = mail.EncodingQP
	}
	message := mail.NewMsg(mail.WithEncoding(encoding), mail.WithNoDefaultUserAgent())
	if err := errors.Join(message.To(to.Email), message.From(cmp.Or(config.From, to.Email))); err != nil {
		return err
	}
	message.Subject(subject)
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(mail.TypeTextPlain, body)
	if config.SMTP != "" {
		client, err := smtpClient(config, mail.WithHELO(greeting(ctx, config.SMTP)))
		if err != nil {
			return err
		}
		return client.DialAndSendWithContext(ctx, message)
	}
	var text bytes.Buffer
	if _, err := message.WriteTo(&text); err != nil {
		return err
	}
	var problems error
	for _, command := range sendmailCommands(config, to.Nodes) {
		err := pipe(ctx, command, bytes.ReplaceAll(text.Bytes(), []byte("\r\n"), []byte("\n")))
		if err == nil {
			return nil
		}
		problems = errors.Join(problems, err)
	}
	return problems
}

// sendmailCommands lists the commands to try: the one in the settings, else sendmail on each node, else sendmail here.
func sendmailCommands(config settings.Notify, nodes []string) (commands [][]string) {
	if len(config.Sendmail) > 0 {
		return [][]string{config.Sendmail}
	}
	for _, node := range nodes {
		commands = append(commands, ssh.Node(node, "/usr/sbin/sendmail", "-t", "-oi"))
	}
	if len(commands) > 0 {
		return commands
	}
	program := "sendmail"
	if _, err := exec.LookPath(program); err != nil && files.Exists("/usr/sbin/sendmail") {
		program = "/usr/sbin/sendmail" // Debian keeps it off a user's PATH
	}
	return [][]string{{program, "-t", "-oi"}}
}

func pipe(ctx context.Context, command []string, input []byte) error {
	ctx, cancel := context.WithTimeout(ctx, routeLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin, cmd.WaitDelay = bytes.NewReader(input), time.Second
	if said, err := cmd.CombinedOutput(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("%s: %w %.300s", command[0], err, strings.TrimSpace(string(said)))
	}
	return nil
}

// smtpClient insists on TLS, except towards this machine. It dials nothing yet.
func smtpClient(config settings.Notify, options ...mail.Option) (*mail.Client, error) {
	server, err := url.Parse(config.SMTP)
	if err != nil {
		return nil, errors.New("notify.smtp is not a URL")
	}
	options = append(options, mail.WithTimeout(routeLimit), mail.WithPort(mail.DefaultPortTLS))
	local := server.Hostname() == "localhost" || net.ParseIP(server.Hostname()).IsLoopback()
	if server.Scheme == "smtps" {
		options = append(options, mail.WithSSL(), mail.WithPort(mail.DefaultPortSSL))
	} else if local {
		// A server may take a login only after STARTTLS, and has no certificate for this name. Plain text would do here too.
		options = append(options, mail.WithTLSPolicy(mail.TLSOpportunistic), mail.WithTLSConfig(&tls.Config{InsecureSkipVerify: true}))
	}
	if port, err := strconv.Atoi(server.Port()); err == nil {
		options = append(options, mail.WithPort(port))
	}
	if server.User != nil {
		if config.SMTPPasswordFile == "" {
			return nil, errors.New("notify.smtp names a user: put its password in a file, and name that in notify.smtp_password_file")
		}
		password, err := files.ReadSecret(config.SMTPPasswordFile)
		if err != nil {
			return nil, fmt.Errorf("notify.smtp_password_file: %w", err)
		}
		method := mail.SMTPAuthAutoDiscover
		if local {
			method = mail.SMTPAuthPlain
		}
		options = append(options, mail.WithSMTPAuth(method), mail.WithUsername(server.User.Username()), mail.WithPassword(password))
	}
	return mail.NewClient(server.Hostname(), options...)
}
