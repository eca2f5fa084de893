package api

import (
	"livecube/cubing/calendar"
	"livecube/cubing/vector"
)

// ResultWriter receives a query's result, from one goroutine at a time.
type ResultWriter interface {
	// Begin comes once, first. Times are to be shown in zone.
	Begin(names []string, types []vector.Type, zone *calendar.Zone) error
	// Write takes the next rows, in vectors of any form that live until it returns.
	Write(rows *vector.Batch) error
}
