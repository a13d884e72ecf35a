package notice

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/site/settings"
)

// maxPost is the largest body that ntfy shows as a message and not as an attachment.
const maxPost = 4000

// post sends the notice as plain text, with the headers that ntfy reads.
func post(ctx context.Context, config settings.Notify, subject string, n Notice) error {
	header := http.Header{"Content-Type": {"text/plain; charset=utf-8"}, "Title": {mime.BEncoding.Encode("utf-8", subject)}}
	if n.Urgent {
		header.Set("Priority", "high")
		header.Set("Tags", "warning")
	}
	if config.WebhookTokenFile != "" {
		token, err := files.ReadSecret(config.WebhookTokenFile)
		if err != nil {
			return fmt.Errorf("notify.webhook_token_file: %w", err)
		}
		header.Set("Authorization", "Bearer "+token)
	}
	body := n.Body
	if len(body) > maxPost {
		body = strings.ToValidUTF8(body[:maxPost], "") + "\n[cut short: see 'mothership status']\n"
	}
	return request(ctx, http.MethodPost, config.Webhook, header, body)
}

// Heartbeat calls the heartbeat URL, if there is one. A monitor that misses the call knows that something is wrong,
// even if this machine is too broken to say so.
func Heartbeat(ctx context.Context, config settings.Notify) error {
	if config.Heartbeat == "" {
		return nil
	}
	return request(ctx, http.MethodGet, config.Heartbeat, http.Header{}, "")
}

// client does not follow a redirect that would drop the notice: the page at its end would pass for a delivery.
var client = &http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
	if next.Method != via[0].Method || len(via) > 10 {
		return http.ErrUseLastResponse
	}
	return nil
}}

func request(ctx context.Context, method, address string, header http.Header, body string) error {
	ctx, cancel := context.WithTimeout(ctx, routeLimit)
	defer cancel()
	err := engine.Retry(ctx, 3, nil, func() error {
		req, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
		if err != nil {
			return engine.PermanentFault("refused", err)
		}
		req.Header = header
		reply, err := client.Do(req)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		refusal := fmt.Errorf("%s answered %s", req.URL.Host, reply.Status)
		switch {
		case reply.StatusCode >= http.StatusInternalServerError:
			return refusal
		case reply.StatusCode >= http.StatusMultipleChoices:
			return engine.PermanentFault("refused", refusal)
		case method == http.MethodGet && isUnknownCheck(reply.Body):
			return engine.PermanentFault("refused", fmt.Errorf("%s does not know this check: correct notify.heartbeat in the settings", req.URL.Host))
		}
		return nil
	})
	var withURL *url.Error
	if errors.As(err, &withURL) {
		return withURL.Err // the URL is a secret: whoever has it can post
	}
	return err
}

// isUnknownCheck recognises the reply of healthchecks.io to a wrong id, which has status 200.
func isUnknownCheck(body io.Reader) bool {
	text, _ := io.ReadAll(io.LimitReader(body, 100))
	return strings.TrimSpace(string(text)) == "OK (not found)"
}
