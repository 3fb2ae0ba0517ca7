package action

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"
	"unicode/utf8"

	api "github.com/noderoll/noderoll/api/v1alpha1"
)

const (
	// maxOutput is what a record keeps of one action's output.
	maxOutput = 3 << 10
	// maxRecorded is what it keeps of all together, as JSON. etcd takes no object over 1.5 MiB.
	maxRecorded   = 256 << 10
	outputDropped = "(dropped: a record keeps 256 KiB of output)\n"

	// searchedOutput is more than is recorded, because it has to hold Ansible's list of hosts.
	searchedOutput = 256 << 10
	// maxSpooled is the size past which a local command's output file is emptied.
	maxSpooled = 64 << 20
)

// shedOutput drops the output of the earliest actions until the rest fits, but never that of the latest try.
func shedOutput(actions []api.ActionStatus, latest api.ActionStatus) {
	room := maxRecorded - storedSize(latest.Output)
	for i, action := range slices.Backward(actions) {
		if action.Output == "" || action.Point == latest.Point && action.Name == latest.Name {
			continue
		}
		if room -= storedSize(action.Output); room < 0 {
			actions[i].Output = outputDropped
		}
	}
}

// OutputWasCut reports whether a recorded output is less than the action printed.
func OutputWasCut(output string) bool {
	return output == outputDropped || len(output) > maxOutput-utf8.UTFMax
}

// storedSize can be six times the length, because JSON writes < as \u003c.
func storedSize(text string) int {
	encoded, _ := json.Marshal(text)
	return len(encoded)
}

// spool takes a local command's output. A file, unlike a pipe, lets the command finish even if noderoll is killed.
type spool struct {
	file *os.File
	// earlier is the end of what the file held when it was last emptied.
	earlier string
}

// newSpool writes to a new file that only this user can read.
func newSpool(path string) (*spool, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// Appending makes the command write from the start again once the file is emptied.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE|os.O_EXCL, 0o600)
	return &spool{file: file}, err
}

// trimUntil keeps endless output from filling the disk. To end the command instead could leave a node half changed.
func (s *spool) trimUntil(exited <-chan error) error {
	for tick := time.Tick(100 * time.Millisecond); ; {
		select {
		case err := <-exited:
			return err
		case <-tick:
			s.trim()
		}
	}
}

func (s *spool) trim() {
	if s.size() > maxSpooled {
		s.earlier = s.tail()
		_ = s.file.Truncate(0) // the next tick tries again
	}
}

func (s *spool) size() int64 {
	info, err := s.file.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

func (s *spool) tail() string {
	last, _ := io.ReadAll(io.NewSectionReader(s.file, max(0, s.size()-searchedOutput), searchedOutput))
	text := s.earlier + string(last)
	return text[max(0, len(text)-searchedOutput):]
}
