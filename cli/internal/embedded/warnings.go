package embedded

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const (
	// A warning lasts once it has come again over this span. Most are cured by the next try.
	lasting = 3 * time.Second
	// quiet is the gap after which a warning counts as new.
	quiet = time.Minute
)

// Warnings returns a logger that drops everything but trouble that lasts, and tells that once.
func Warnings(tell func(text string)) *slog.Logger {
	return slog.New(warnings{tell: tell, spells: &spells{byMessage: map[string]spell{}}})
}

type warnings struct {
	tell   func(string)
	spells *spells
	// service is empty for what a library logs.
	service string
}

func (w warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (w warnings) WithGroup(string) slog.Handler                    { return w }

func (w warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		if attr.Key == "service" {
			w.service = attr.Value.String() + ": "
		}
	}
	return w
}

func (w warnings) Handle(_ context.Context, record slog.Record) error {
	// Libraries log errors that mend themselves; a service does not.
	urgent := record.Level >= slog.LevelError && w.service != ""
	if !w.spells.due(record.Message, record.Time, urgent) {
		return nil
	}
	text := w.service + record.Message
	for attr := range record.Attrs {
		if attr.Key == "error" || attr.Key == "err" {
			text += ": " + attr.Value.String()
		}
	}
	w.tell(text)
	return nil
}

// spell is one unbroken run of the same message.
type spell struct {
	first, last time.Time
	count       int
	told        bool
}

type spells struct {
	mu        sync.Mutex
	byMessage map[string]spell
}

func (s *spells) due(message string, at time.Time, urgent bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	current := s.byMessage[message]
	if at.Sub(current.last) > quiet {
		current = spell{first: at}
	}
	current.last = at
	current.count++
	due := !current.told && (urgent || current.count >= 3 && at.Sub(current.first) >= lasting)
	current.told = current.told || due
	s.byMessage[message] = current
	return due
}
