package portaltest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"mothership/tests/harness"
)

// A Browser is one tab of a real Chromium.
type Browser struct {
	t   testing.TB
	ctx context.Context
}

// NewBrowser skips the test where there is no Chromium.
func NewBrowser(t testing.TB) *Browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("skipped: this needs chromium")
	}
	// No name resolves, so nothing but the test's own addresses is reached.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.IgnoreCertErrors,
		chromedp.WindowSize(1200, 800), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.*"), chromedp.Flag("no-proxy-server", true))
	ctx, stop := context.WithTimeout(context.Background(), 10*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	b := &Browser{t, ctx}
	b.Go("about:blank")
	return b
}

func (b *Browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	harness.Must(b.t, chromedp.Do(b.ctx, steps...))
}

// Go loads a page.
func (b *Browser) Go(url string) { b.do(chromedp.Navigate(url)) }

// Eval returns the value of a script as text, or "" while no page is there.
func (b *Browser) Eval(script string) string {
	text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	return text
}

// Text is what the first element that matches shows, on one line.
func (b *Browser) Text(selector string) string {
	return strings.Join(strings.Fields(b.Eval(fmt.Sprintf("document.querySelector(%q)?.innerText ?? ''", selector))), " ")
}

// Await waits until an element shows all the parts at once, and returns its text.
func (b *Browser) Await(selector string, parts ...string) (text string) {
	b.t.Helper()
	if !harness.Within(40*time.Second, func() bool {
		time.Sleep(20 * time.Millisecond)
		text = b.Text(selector)
		for _, part := range parts {
			if !strings.Contains(text, part) {
				return false
			}
		}
		return text != ""
	}) {
		b.t.Fatalf("%s does not show %q. The page is:\n%s", selector, parts, b.Text("body"))
	}
	return text
}

// Press puts the focus on a link or a button and presses Enter, as a user of the keyboard does.
func (b *Browser) Press(selector string) {
	b.t.Helper()
	b.Await(selector)
	b.Type(selector, "\r")
}

// Type sends keys to an element, or with "" to whatever has the focus.
func (b *Browser) Type(selector, keys string) {
	b.t.Helper()
	if selector != "" {
		b.Eval(fmt.Sprintf("document.querySelector(%q).focus()", selector))
	}
	b.do(chromedp.KeyEvent(keys))
}

// Look sets the size of the window and the colour scheme.
func (b *Browser) Look(width, height int64, scheme string) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, height))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	harness.Must(b.t, err)
}

// FitsAPhone fails if the page is wider than 360 px, with plain and with doubled text. It leaves the window as a dark phone's.
func (b *Browser) FitsAPhone(name string) {
	b.t.Helper()
	b.Look(360, 1500, "dark")
	for _, size := range []string{"200%", ""} {
		b.Eval(fmt.Sprintf("document.documentElement.style.fontSize = %q", size))
		b.Shoot(name + strings.TrimSuffix(size, "%"))
		if b.Eval(`[document.documentElement, ...document.querySelectorAll("dialog")].every((e) => e.scrollWidth <= e.clientWidth)`) != "true" {
			b.t.Errorf("%s is wider than a phone, at text size %q", name, size)
		}
	}
}

// Shoot saves the window as NAME.png in the folder $SCREENSHOTS, if that is set.
func (b *Browser) Shoot(name string) {
	b.t.Helper()
	if dir := os.Getenv("SCREENSHOTS"); dir != "" {
		image, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		harness.Must(b.t, err)
		harness.Must(b.t, os.WriteFile(filepath.Join(dir, name+".png"), image, 0o644))
	}
}
