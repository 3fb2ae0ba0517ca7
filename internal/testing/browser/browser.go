// Package browser lets tests drive a real Chromium.
package browser

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

const patience = 2 * time.Minute

// Tab is one tab of a headless Chromium, driven by the DevTools protocol over a pipe.
// A script error or a breach of the page's security policy fails the test.
type Tab struct {
	// Requests holds each URL that the tab has asked for since Open.
	Requests []string

	t       testing.TB
	in, out *os.File
	replies *bufio.Reader
	session string
	calls   int
	loaded  bool
}

// Params is an object of the protocol.
type Params = map[string]any

func New(t testing.TB) *Tab {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("install chromium: %v", err)
	}
	b := &Tab{t: t}
	// Not t.TempDir: Chromium's helpers outlive it by a moment, and may still write there.
	dir, err := os.MkdirTemp("", "chromium")
	b.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	cmd := exec.Command(path, "--headless", "--remote-debugging-pipe", "--user-data-dir="+dir, "--window-size=1280,800", "--disable-gpu",
		"--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	cmd.ExtraFiles = make([]*os.File, 2)
	cmd.ExtraFiles[0], b.in, err = os.Pipe()
	b.must(err)
	defer cmd.ExtraFiles[0].Close()
	b.out, cmd.ExtraFiles[1], err = os.Pipe()
	b.must(err)
	defer cmd.ExtraFiles[1].Close()
	b.must(cmd.Start())
	t.Cleanup(func() {
		// Chromium ends with its pipe.
		b.in.Close()
		b.out.Close()
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
	})
	b.replies = bufio.NewReader(b.out)

	var tab struct{ TargetID, SessionID string }
	b.Call("Target.createTarget", Params{"url": "about:blank"}, &tab)
	b.Call("Target.attachToTarget", Params{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Network", "Runtime", "Log"} {
		b.Call(domain+".enable", Params{}, nil)
	}
	return b
}

func (b *Tab) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *Tab) Call(method string, params Params, result any) {
	b.t.Helper()
	b.calls++
	request := Params{"id": b.calls, "method": method, "params": params}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	text, err := json.Marshal(request)
	b.must(err)
	_, err = b.in.Write(append(text, 0))
	b.must(err)
	for !b.receive(result) {
	}
}

// receive takes one message, and reports whether it was the answer to the last call.
func (b *Tab) receive(result any) bool {
	b.t.Helper()
	b.must(b.out.SetReadDeadline(time.Now().Add(patience)))
	text, err := b.replies.ReadBytes(0)
	b.must(err)
	var message struct {
		ID            int
		Method        string
		Result, Error json.RawMessage
		Params        struct {
			Request struct{ URL string }
			Entry   struct{ Source string }
		}
	}
	b.must(json.Unmarshal(text[:len(text)-1], &message))
	switch {
	case message.Error != nil, message.Method == "Runtime.exceptionThrown", message.Params.Entry.Source == "security":
		b.t.Fatalf("the browser says %s", text)
	case message.Method == "Network.requestWillBeSent":
		b.Requests = append(b.Requests, message.Params.Request.URL)
	case message.Method == "Page.loadEventFired":
		b.loaded = true
	case message.ID == b.calls && result != nil:
		b.must(json.Unmarshal(message.Result, result))
	}
	return message.ID == b.calls
}

func (b *Tab) Open(url string) {
	b.t.Helper()
	// A change of only the fragment would load nothing.
	b.load("Page.navigate", Params{"url": "about:blank"})
	b.load("Page.navigate", Params{"url": url})
}

func (b *Tab) Reload() {
	b.t.Helper()
	b.load("Page.reload", Params{})
}

// Resize gives the page the width and the height of a device.
func (b *Tab) Resize(width, height int) {
	b.t.Helper()
	b.Call("Emulation.setDeviceMetricsOverride", Params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
}

func (b *Tab) load(method string, params Params) {
	b.t.Helper()
	b.loaded, b.Requests = false, nil
	b.Call(method, params, nil)
	for !b.loaded {
		b.receive(nil)
	}
}

// Eval returns the value of a JavaScript expression as text.
func (b *Tab) Eval(expression string) string {
	b.t.Helper()
	var answer struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	b.Call("Runtime.evaluate", Params{"expression": "(async () => String(await (" + expression + ")))()", "awaitPromise": true, "userGesture": true}, &answer)
	if answer.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", expression, answer.ExceptionDetails)
	}
	return answer.Result.Value
}

// Press strikes keys that have names, such as Enter, or that are one character.
func (b *Tab) Press(keys ...string) {
	b.t.Helper()
	for _, key := range keys {
		event := Params{"type": "keyDown", "key": key, "windowsVirtualKeyCode": map[string]int{"Tab": 9, "Enter": 13, "Escape": 27}[key]}
		if len(key) == 1 {
			event["text"] = key
		} else if key == "Enter" {
			event["text"] = "\r"
		}
		b.Call("Input.dispatchKeyEvent", event, nil)
		b.Call("Input.dispatchKeyEvent", Params{"type": "keyUp", "key": key}, nil)
	}
}

func (b *Tab) Click(selector string) {
	b.t.Helper()
	b.Eval(fmt.Sprintf("document.querySelector(%q).click()", selector))
}

func (b *Tab) Expect(expression, want string) {
	b.t.Helper()
	if got := b.Eval(expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// Await waits until the first element that matches holds each text.
func (b *Tab) Await(selector string, texts ...string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		got := b.Eval(fmt.Sprintf("document.querySelector(%q)?.textContent", selector))
		if got != "undefined" && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(got, text) }) {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("%s holds %q, want %q. The page says:\n%s", selector, got, texts, b.Eval("document.body.innerText"))
		}
	}
}

// Markup is text that breaks out of a page wherever it is not kept as text.
const Markup = `</script><!--<script><b class="planted">&amp;{{script}}</b><img class=planted src=planted.png>`

// unreadable lists the visible texts whose contrast with what lies behind them is below 4.5, which WCAG AA asks of small text.
const unreadable = `(() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const luminance = (colours) => {
    for (const colour of ["white", ...colours]) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
  return [...document.querySelectorAll("body *")].flatMap((e) => {
    const text = e.placeholder || [...e.childNodes].filter((n) => n.nodeType === Node.TEXT_NODE).map((n) => n.data).join("").trim();
    if (!text || !e.checkVisibility()) return [];
    const pair = [luminance(behind(e)), luminance([...behind(e), getComputedStyle(e, e.placeholder && "::placeholder").color])];
    const contrast = Math.max(...pair) / Math.min(...pair);
    return contrast < 4.5 ? [text + " " + contrast.toFixed(2)] : [];
  });
})()`

// ExpectReadable checks the contrast of all text, in the light and the dark scheme.
func (b *Tab) ExpectReadable() {
	b.t.Helper()
	for _, scheme := range []string{"dark", "light"} {
		b.Call("Emulation.setEmulatedMedia", Params{"features": []Params{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
		if faint := b.Eval(unreadable); faint != "" {
			b.t.Errorf("too faint in the %s scheme: %s", scheme, faint)
		}
	}
}
