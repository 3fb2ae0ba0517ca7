package procedure

import (
	"fmt"
	"sync"
	"time"
	_ "time/tzdata" // the image has no zone files
)

var zones sync.Map

// Zone returns an IANA time zone, and UTC for "". "Local" is refused: it would differ from one machine to the next.
func Zone(name string) (*time.Location, error) {
	if known, cached := zones.Load(name); cached {
		return known.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("%q is no IANA time zone; write one such as Europe/Berlin or UTC", name)
	}
	zones.Store(name, zone)
	return zone, nil
}
