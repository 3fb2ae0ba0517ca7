package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/noderoll/noderoll/e2e/bench"
)

// resultLog holds the results so far, so that a benchmark of hours can be run in parts. With no path it keeps them in memory only.
type resultLog struct {
	path string

	mu      sync.Mutex
	results []bench.Result
}

func openResults(path string) (*resultLog, error) {
	log := &resultLog{path: path}
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range bytes.Lines(content) {
		var result bench.Result
		if err := json.Unmarshal(line, &result); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		log.results = append(log.results, result)
	}
	return log, nil
}

func (l *resultLog) add(result bench.Result) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.results = append(l.results, result)
	if l.path == "" {
		return nil
	}
	file, err := os.OpenFile(l.path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(result), file.Close())
}

func (l *resultLog) row(fleet string) bench.Row {
	l.mu.Lock()
	defer l.mu.Unlock()
	row := bench.Row{}
	for _, result := range l.results {
		if result.Fleet == fleet {
			row[result.Method] = append(row[result.Method], result)
		}
	}
	return row
}
