// Package console drives the web console in Chromium, against a real Riverbed.
package console

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
)

// stepTimeout is far longer than any one step should take.
const stepTimeout = time.Minute

// browser is one tab, which notes whatever the page should never do.
type browser struct {
	ctx     context.Context
	gateway string

	mu         sync.Mutex
	violations []string
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("needs chromium; on Debian, apt-get install chromium")
	}
	// The defaults turn off background networking and sync. With no name resolving, it can reach only loopback.
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(path),
		chromedp.WSURLReadTimeout(stepTimeout),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-domain-reliability", true),
		chromedp.Flag("no-pings", true),
		chromedp.Flag("disable-features", "Translate,OptimizationHints,MediaRouter,"+
			"AutofillServerCommunication,NetworkTimeServiceQuerying,DnsOverHttps"),
		chromedp.Flag("force-prefers-reduced-motion", true), chromedp.DisableGPU)
	process, kill := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(kill)
	b := &browser{}
	ctx, closeTab := chromedp.NewContext(process, chromedp.WithListener(b.onEvent))
	t.Cleanup(closeTab)
	b.ctx = ctx
	require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(1360, 900)))
	return b
}

func (b *browser) onEvent(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		b.violations = append(b.violations, fmt.Sprintf("uncaught: %+v", e.ExceptionDetails.Exception))
	case *log.EventEntryAdded:
		if e.Entry.Source == "security" {
			b.violations = append(b.violations, e.Entry.Text)
		}
	case *network.EventRequestWillBeSent:
		isIcon := strings.HasPrefix(e.Request.URL, "data:") // Chromium's own
		if !strings.HasPrefix(e.Request.URL, b.gateway+"/") && !isIcon {
			b.violations = append(b.violations, "a request for "+e.Request.URL)
		}
	}
}

func (b *browser) takeViolations() (violations []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	violations, b.violations = b.violations, nil
	return violations
}

// user works the browser for one test, by what is written on the page.
type user struct {
	*browser
	t *testing.T
}

func (b *browser) as(t *testing.T) user {
	t.Cleanup(func() { require.Empty(t, b.takeViolations()) })
	return user{b, t}
}

func (u user) do(steps ...chromedp.Action[chromedp.Void]) {
	u.t.Helper()
	ctx, cancel := context.WithTimeout(u.ctx, stepTimeout)
	defer cancel()
	require.NoError(u.t, chromedp.Do(ctx, steps...))
}

func evaluate[Value any](u user, expression string) (Value, error) {
	ctx, cancel := context.WithTimeout(u.ctx, stepTimeout)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[Value](expression, chromedp.EvalAwaitPromise))
}

func valueOf[Value any](u user, expression string) Value {
	u.t.Helper()
	value, err := evaluate[Value](u, expression)
	require.NoError(u.t, err)
	return value
}

func (u user) until(condition func() error) {
	u.t.Helper()
	ctx, cancel := context.WithTimeout(u.ctx, stepTimeout)
	defer cancel()
	require.NoError(u.t, proctest.Until(ctx, condition))
}

func (u user) open(gateway string) {
	u.t.Helper()
	u.mu.Lock()
	u.gateway = gateway
	u.mu.Unlock()
	u.do(chromedp.Navigate(gateway + "/console"))
	u.see("Sign out")
}

// visit goes to an address within the console, and returns once the view before has gone.
func (u user) visit(address string) {
	u.t.Helper()
	valueOf[bool](u, fmt.Sprintf(`new Promise((done) => {
		addEventListener('hashchange', () => done(true), {once: true});
		if (location.hash === %[1]q) dispatchEvent(new Event('hashchange'));
		else location.hash = %[1]q;
	})`, "#/"+address))
}

// frontmost is the open dialog, or else the page.
const frontmost = `(document.querySelector('dialog[open]') ?? document.body)`

// see waits for phrases, and returns all that is written. One that begins with ! must be absent.
func (u user) see(phrases ...string) (text string) {
	u.t.Helper()
	u.until(func() (err error) {
		text, err = evaluate[string](u, frontmost+`.innerText.replace(/\s+/g, ' ')`)
		for _, phrase := range append([]string{"!NaN", "!undefined", "![object"}, phrases...) {
			wanted, absent := strings.CutPrefix(phrase, "!")
			if err == nil && strings.Contains(text, wanted) == absent {
				err = fmt.Errorf("want %q, and the page says: %.3000s", phrase, text)
			}
		}
		return err
	})
	return text
}

// click moves the real pointer to the first control or row with that text or label. In a label, it focuses the field.
func (u user) click(text string) {
	u.t.Helper()
	var at [2]float64
	u.until(func() (err error) {
		at, err = evaluate[[2]float64](u, fmt.Sprintf(`(() => {
			const clickable = 'a, button:enabled, summary, label > span, tr.opens td, [aria-label]';
			const found = [...%s.querySelectorAll(clickable)]
				.find((e) => e.ariaLabel === %[2]q || e.textContent === %[2]q);
			const page = () => document.body.innerText.slice(0, 2000);
			if (!found) throw new Error('nothing to click is called ' + %[2]q + ' in: ' + page());
			found.scrollIntoView({block: 'nearest'});
			const box = found.getBoundingClientRect();
			return [box.x + box.width / 2, box.y + box.height / 2];
		})()`, frontmost, text))
		return err
	})
	u.do(chromedp.MouseClickXY(at[0], at[1]))
}

// press sends a key's text with its going down, as a keyboard does. chromedp.KeyEvent sends it
// afterwards, even if the page has prevented that.
func (u user) press(keys string, modifiers ...chromedp.Modifier) {
	u.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text
		chromedp.KeyModifiers(modifiers...)(down)
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(u.ctx, input.DispatchKeyEvent, *event)
			require.NoError(u.t, err)
		}
	}
}

// write replaces the text of the field that has the focus, as pasting does.
func (u user) write(text string) {
	u.t.Helper()
	paste := fmt.Sprintf(`document.activeElement.select(), document.execCommand('insertText', false, %q)`, text)
	require.True(u.t, valueOf[bool](u, paste))
}

func (u user) fill(label, text string) {
	u.t.Helper()
	u.click(label)
	u.write(text)
}
