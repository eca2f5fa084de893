package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"livecube/internal/fault"
	"livecube/serving/api"
)

// The switches that a URL's query string can hold.
const (
	dryRun       = "dry_run"
	skipBad      = "skip_bad"
	noHeader     = "no_header"
	skipGap      = "skip_gap"
	restartTopic = "restart_topic"
)

// withSwitches refuses a query string that holds anything but the known
// switches. Ignoring a misspelled ?dry_run would do the real thing.
func withSwitches(handle handler, known ...string) handler { return withParameters(handle, nil, known) }

// withParameters also allows parameters whose values are left for handle to check.
func withParameters(handle handler, valued, known []string) handler {
	return func(x *exchange) error {
		if x.request.URL.RawQuery == "" {
			return handle(x)
		}
		switches, err := url.ParseQuery(x.request.URL.RawQuery)
		if err != nil {
			return fault.New(fault.InvalidParameter, "the URL's query string is malformed: %w", err)
		}
		for name, values := range switches {
			if slices.Contains(valued, name) {
				continue
			}
			if !slices.Contains(known, name) {
				return unknownName("URL parameter", name, slices.Concat(known, valued))
			}
			if _, err := parseSwitch(values); err != nil || len(values) > 1 {
				return fault.New(fault.InvalidParameter, "URL parameter %s must be true or false, once", name)
			}
		}
		return handle(x)
	}
}

// parseSwitch reads a switch that is present. One with no value is on.
func parseSwitch(values []string) (bool, error) {
	return strconv.ParseBool(cmp.Or(values[0], "true"))
}

// isOn reads a switch that withSwitches has checked.
func (x *exchange) isOn(name string) bool {
	values, present := x.request.URL.Query()[name]
	if !present {
		return false
	}
	on, _ := parseSwitch(values)
	return on
}

func unknownName(what, name string, known []string) error {
	err := fault.New(fault.InvalidParameter, "unknown %s %.64q", what, name)
	if len(known) == 0 {
		return err.WithHint("this call takes none")
	}
	nearest, _ := fault.Nearest(name, known)
	return err.WithHint("the nearest valid one is %q", nearest)
}

func (x *exchange) tableName() string { return x.request.PathValue("name") }

// answer replies with what a backend returned.
func (x *exchange) answer(value any, err error) error {
	if err == nil {
		x.replyJSON(http.StatusOK, value)
	}
	return err
}

func (s *server) status(x *exchange) error {
	status, err := s.backend.Status(x.context())
	status.Tables = orEmpty(status.Tables)
	return x.answer(status, err)
}

func (s *server) tables(x *exchange) error {
	tables, err := s.backend.Tables(x.context())
	return x.answer(map[string][]api.Table{"tables": orEmpty(tables)}, err)
}

// orEmpty keeps a list with no items from being null in JSON.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func (s *server) table(x *exchange) error {
	return x.answer(s.backend.Table(x.context(), x.tableName()))
}

func (s *server) apply(x *exchange) error {
	file, err := x.readBody()
	if err != nil {
		return err
	}
	return x.answer(s.backend.Apply(x.context(), x.tableName(), bytes.Clone(file), x.isOn(dryRun)))
}

func (s *server) resume(x *exchange) error {
	accepted := api.Resume{SkipGap: x.isOn(skipGap), RestartTopic: x.isOn(restartTopic)}
	return action(func(ctx context.Context, name string) error { return s.backend.Resume(ctx, name, accepted) }, "resumed")(x)
}

// action handles a call that does something to a table and has nothing to return.
func action(do func(ctx context.Context, name string) error, result string) handler {
	return func(x *exchange) error {
		return x.answer(map[string]string{"result": result}, do(x.context(), x.tableName()))
	}
}
