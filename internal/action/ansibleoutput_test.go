package action

import "testing"

func TestAnsibleCause(t *testing.T) {
	const (
		ignored = "TASK [Probe] ***\nfatal: [a]: FAILED! => {}\n...ignoring\n\n"
		recap   = "\nPLAY RECAP ***\na : ok=1 failed=1\n"
	)
	for output, want := range map[string]string{
		ignored + "TASK [Install] ***\nfatal: [a]: FAILED! => {\n    \"msg\": \"full\"\n}\n" + recap: `TASK [Install] fatal: [a]: FAILED! => { "msg": "full"`,
		ignored + "ERROR! no such role\n" + recap:                                                    "ERROR! no such role",
		"Traceback\nMemoryError\n":                                                                   "MemoryError",
	} {
		if got := ansibleCause(output); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
