package test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/launcher/flags"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/harness"
)

// browserTab is a page of a headless Chromium. Its Must methods fail the test.
type browserTab struct {
	*rod.Page
	env *harness.TestEnv

	mu                      sync.Mutex
	requests, consoleErrors []string
}

func findChromium(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("chromium is not on PATH")
	return ""
}

func newBrowserTab(t *testing.T, env *harness.TestEnv) *browserTab {
	t.Helper()
	chromium := launcher.New().Bin(findChromium(t)).Leakless(false).NoSandbox(os.Geteuid() == 0).Env(env.Env...)
	for _, flag := range []flags.Flag{"disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync"} {
		chromium.Set(flag)
	}
	address, err := chromium.Launch()
	require.NoError(t, err)
	t.Cleanup(func() {
		chromium.Kill()
		chromium.Cleanup()
	})
	browser := rod.New().Context(
		env.NewContext(),
	).ControlURL(
		address,
	).NoDefaultDevice().WithPanic(
		func(panicValue any) { require.Fail(t, "in the browser", "%v", panicValue) },
	)
	tab := &browserTab{Page: browser.MustConnect().MustPage().MustSetViewport(1280, 900, 1, false), env: env}
	appendEntry := func(list *[]string, entry string) {
		tab.mu.Lock()
		defer tab.mu.Unlock()
		*list = append(*list, entry)
	}
	go tab.EachEvent(
		func(e *proto.NetworkRequestWillBeSent) { appendEntry(&tab.requests, e.Request.URL) },
		func(e *proto.RuntimeExceptionThrown) {
			appendEntry(&tab.consoleErrors, e.ExceptionDetails.Exception.Description)
		},
		func(e *proto.LogEntryAdded) {
			if e.Entry.Source == proto.LogLogEntrySourceSecurity {
				appendEntry(&tab.consoleErrors, e.Entry.Text)
			}
		})()
	return tab
}

// signIn follows the link that `conclave ui` prints.
func (b *browserTab) signIn(args ...string) *browserTab {
	b.MustNavigate(strings.TrimSpace(b.env.Run(append([]string{"ui"}, args...)...).RequireSuccess().Stdout)).MustWaitLoad()
	return b
}

// waitForText waits for an element that matches selector and contains text.
func (b *browserTab) waitForText(selector, text string) *rod.Element {
	return b.MustElementByJS(
		`(selector, text) => [...document.querySelectorAll(selector)].find((e) => e.textContent.includes(text)) ?? null`,
		selector,
		text,
	)
}

// clickAndWait clicks the link or button that contains text, and waits for the navigation.
func (b *browserTab) clickAndWait(text string) {
	target, loaded := b.waitForText("a, button", text), b.WaitNavigation(proto.PageLifecycleEventNameLoad)
	target.MustClick()
	loaded()
}

// getActivity returns the URLs that the page requested, and its script errors and Content Security Policy violations.
func (b *browserTab) getActivity() (requests, consoleErrors []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.requests), slices.Clone(b.consoleErrors)
}
