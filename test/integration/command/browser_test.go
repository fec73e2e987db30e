//go:build browser

package command_test

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

var screenshots = flag.String("screenshots", "", "a folder to keep them in")

// A browser is a session of headless Chromium, driven through ChromeDriver.
type browser struct {
	user
	session string
}

func (u user) openBrowser() browser {
	u.t.Helper()
	address := u.Address()
	_, port, _ := strings.Cut(address, ":")
	driver, err := process.Start(exec.CommandContext(context.WithoutCancel(u.t.Context()), "chromedriver", "--port="+port), filepath.Join(u.TempDir(), "log"))
	require.NoError(u.t, err, "the page's test needs Chromium and ChromeDriver")
	u.t.Cleanup(driver.Kill)
	require.NoError(u.t, driver.AwaitReady(u.t.Context(), func(ctx context.Context) error { return process.ProbeHTTP(ctx, "http://"+address+"/status") }))

	// With a pipe, Chromium ends when its driver does.
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe", "--window-size=1000,1000",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	listed, err := json.Marshal(flags)
	require.NoError(u.t, err)
	b := browser{u, "http://" + address + "/session"}
	var started struct{ SessionID string }
	require.NoError(u.t, json.Unmarshal(b.call(http.MethodPost, "", `{"capabilities":{"alwaysMatch":{"goog:chromeOptions":{"args":%s}}}}`, listed), &started))
	b.session += "/" + started.SessionID
	return b
}

func (b browser) call(method, command, body string, args ...any) json.RawMessage {
	b.t.Helper()
	code, answer := b.Fetch(method, b.session+command, fmt.Sprintf(body, args...))
	require.Equal(b.t, http.StatusOK, code, answer)
	var wrapped struct{ Value json.RawMessage }
	require.NoError(b.t, json.Unmarshal([]byte(answer), &wrapped))
	return wrapped.Value
}

// ask returns the value of an expression as text, or the error of a page that has just been left.
func (b browser) ask(expression string) string {
	b.t.Helper()
	_, answer := b.Fetch(http.MethodPost, b.session+"/execute/sync", fmt.Sprintf(`{"script":%q,"args":[]}`, "return String("+expression+")"))
	var wrapped struct{ Value string }
	if json.Unmarshal([]byte(answer), &wrapped) != nil {
		return answer
	}
	return wrapped.Value
}

func (b browser) await(expression, pattern string) {
	b.t.Helper()
	b.Eventually(func(c *assert.CollectT) { assert.Regexp(c, pattern, b.ask(expression)) })
}

// WebDriver's names for keys.
const tab, enter = "\ue004", "\ue007"

func (b browser) press(keys ...string) {
	b.t.Helper()
	for _, key := range keys {
		b.call(http.MethodPost, "/actions", `{"actions":[{"type":"key","id":"keys","actions":[{"type":"keyDown","value":"%s"},{"type":"keyUp","value":"%[1]s"}]}]}`, key)
	}
}

// look checks the page in light and dark.
func (b browser) look(name string) {
	b.t.Helper()
	for scheme, paper := range map[string]string{"light": "rgb(255, 255, 255)", "dark": "rgb(13, 17, 23)"} {
		b.call(http.MethodPost, "/goog/cdp/execute", `{"cmd":"Emulation.setEmulatedMedia","params":{"features":[{"name":"prefers-color-scheme","value":%q}]}}`, scheme)
		assert.Equal(b.t, paper, b.ask("getComputedStyle(document.body).backgroundColor"))
		var picture []byte
		require.NoError(b.t, json.Unmarshal(b.call(http.MethodGet, "/screenshot", ""), &picture))
		require.NoError(b.t, os.WriteFile(filepath.Join(cmp.Or(*screenshots, b.t.TempDir()), name+"-"+scheme+".png"), picture, 0o644))
	}
	assert.Equal(b.t, "true", b.ask("performance.getEntriesByType('resource').every(r => r.name.startsWith(location.origin))"), "it loads nothing from elsewhere")
	assert.Equal(b.t, "true", b.ask("document.documentElement.scrollWidth <= document.documentElement.clientWidth"), "nothing is off the screen")
}

func (b browser) open(address string) {
	b.t.Helper()
	b.call(http.MethodPost, "/url", `{"url":%q}`, address)
}

// tabTo presses the tab key until an element with a selector has the focus.
func (b browser) tabTo(selector string) {
	b.t.Helper()
	for range 40 {
		if b.press(tab); b.ask(fmt.Sprintf("document.activeElement.matches(%q)", selector)) == "true" {
			assert.Equal(b.t, "solid", b.ask("getComputedStyle(document.activeElement).outlineStyle"))
			return
		}
	}
	require.Fail(b.t, "the keyboard does not reach "+selector)
}

func TestThePageInABrowser(t *testing.T) {
	u := newUser(t)
	u.repo.Push(u.firstFiles())
	address := u.Address()
	u.Start("--cluster-name=prod", "--page-addr="+address)
	require.Zero(t, u.connect(u.repo.Token, "--path=cluster").ExitCode)
	stuck := u.push(rig.Files{"base/a.yaml": sample.ConfigMap("a", "two") + sample.Secret("login", "hunter3"), "web/web.yaml": sample.Deployment("web", pods.NeverReady)})

	b := u.openBrowser()
	b.open("http://" + address + "/" + path.Join("commits", u.Namespace, "repo", stuck))
	b.await("document.body.innerText", `(?s)Pending.*ImagePullBackOff`)
	web := &kustomizev1.Kustomization{ObjectMeta: u.Meta("web")}
	u.Edit(web, func() { web.Spec.Timeout = &metav1.Duration{Duration: time.Second} })
	// The page finds that out by itself.
	b.await("document.body.innerText", `(?s)Failed.*Fetched.*base healthy.*web failed.*ImagePullBackOff`)
	assert.NotContains(t, b.ask("document.documentElement.outerHTML"), "hunter")
	b.look("commit")
	b.tabTo("svg a")
	b.press(enter)
	b.await("document.querySelector(':target h3')?.innerText", "^base")

	b.open("http://" + address)
	b.look("cluster")
	b.call(http.MethodPost, "/goog/cdp/execute", `{"cmd":"Emulation.setDeviceMetricsOverride","params":{"width":390,"height":600,"deviceScaleFactor":1,"mobile":true}}`)
	b.look("cluster-phone")
	b.tabTo("#app-rows a[href$='/base']")
	require.Equal(t, "true", b.ask("scrollY > 0"))
	b.ask("window.before = {link: document.activeElement, top: document.activeElement.getBoundingClientRect().top}")
	require.Zero(t, u.run("suspend", "base", "--reason", "<i>hotfix</i>").ExitCode)
	b.await("document.querySelector('#concerns').innerText", `(?s)ImagePullBackOff.*<i>hotfix</i>.*lockstep resume`)
	assert.Equal(t, "true", b.ask("document.activeElement === before.link"), "a refresh keeps the focus")
	// Heights are fractions, but the browser scrolls by whole pixels.
	assert.Equal(t, "0", b.ask("Math.trunc(before.link.getBoundingClientRect().top - before.top)"), "a refresh moves the focus by less than a pixel")

	b.press(enter)
	b.await("document.body.innerText", `(?s)/base Suspended.*Secret/\S+/login\s+Healthy`)
	assert.NotContains(t, b.ask("document.documentElement.outerHTML"), "hunter")
	b.look("app-phone")
	b.tabTo("input[name=name]")
	b.press("l", "o", "g", enter)
	b.await("location.search + document.querySelectorAll('#object-rows tbody tr').length", `^\?name=log&state=1$`)
	b.call(http.MethodDelete, "", "")
}
