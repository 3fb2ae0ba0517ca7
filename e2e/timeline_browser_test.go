//go:build programs

package e2e

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/noderoll/noderoll/e2e/process"
)

const browserPatience = 2 * time.Minute

// browser is one tab of a headless Chromium, driven by the DevTools protocol over a pipe.
// A script error or a breach of the page's security policy fails the test.
type browser struct {
	// requests holds each URL that the tab has asked for since open.
	requests []string

	t       *testing.T
	in, out *os.File
	replies *bufio.Reader
	session string
	calls   int
	loaded  bool
}

// cdp is an object of the protocol.
type cdp = map[string]any

func newBrowser(t *testing.T) *browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("install chromium: %v", err)
	}
	b := &browser{t: t}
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
	chromium, err := process.StartLogged(cmd, filepath.Join(dir, "log"))
	b.must(err)
	t.Cleanup(func() {
		// Chromium ends with its pipe.
		b.in.Close()
		b.out.Close()
		select {
		case <-chromium.Done():
		case <-time.After(browserPatience):
			chromium.Kill()
		}
	})
	b.replies = bufio.NewReader(b.out)

	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", cdp{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", cdp{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Network", "Runtime", "Log"} {
		b.call(domain+".enable", cdp{}, nil)
	}
	return b
}

func (b *browser) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) call(method string, params cdp, result any) {
	b.t.Helper()
	b.calls++
	request := cdp{"id": b.calls, "method": method, "params": params}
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
func (b *browser) receive(result any) bool {
	b.t.Helper()
	b.must(b.out.SetReadDeadline(time.Now().Add(browserPatience)))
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
		b.requests = append(b.requests, message.Params.Request.URL)
	case message.Method == "Page.loadEventFired":
		b.loaded = true
	case message.ID == b.calls && result != nil:
		b.must(json.Unmarshal(message.Result, result))
	}
	return message.ID == b.calls
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.loaded, b.requests = false, nil
	b.call("Page.navigate", cdp{"url": url}, nil)
	for !b.loaded {
		b.receive(nil)
	}
}

// eval returns the value of a JavaScript expression as text.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	var answer struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", cdp{"expression": "String(" + expression + ")"}, &answer)
	if answer.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", expression, answer.ExceptionDetails)
	}
	return answer.Result.Value
}

// press strikes keys that have names, such as Enter, or that are one character.
func (b *browser) press(keys ...string) {
	b.t.Helper()
	for _, key := range keys {
		event := cdp{"type": "keyDown", "key": key, "windowsVirtualKeyCode": map[string]int{"Tab": 9, "Enter": 13, "Escape": 27}[key]}
		if len(key) == 1 {
			event["text"] = key
		} else if key == "Enter" {
			event["text"] = "\r"
		}
		b.call("Input.dispatchKeyEvent", event, nil)
		b.call("Input.dispatchKeyEvent", cdp{"type": "keyUp", "key": key}, nil)
	}
}
