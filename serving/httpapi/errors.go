package httpapi

import (
	"context"
	"errors"
	"net/http"

	"livecube/internal/fault"
	"livecube/serving/api"
)

// statusClientGone is nginx's status for a request whose caller has left. Only
// logs and metrics see it.
const statusClientGone = 499

// refusal is an error of HTTP itself, whose status its SQLSTATE does not give.
type refusal struct {
	status int
	cause  *fault.Error
}

func (r *refusal) Error() string { return r.cause.Message }

func (r *refusal) Unwrap() error { return r.cause }

func wrongPath(x *exchange) error {
	return &refusal{http.StatusNotFound,
		fault.New(fault.UndefinedObject, "there is no call %s %s", x.request.Method, x.request.URL.Path).
			WithHint("GET / lists the calls")}
}

func wrongMethod(allowed string) handler {
	return func(x *exchange) error {
		x.response.Header().Set("Allow", allowed)
		return &refusal{http.StatusMethodNotAllowed,
			fault.New(fault.NotSupported, "%s takes %s, not %s", x.request.URL.Path, allowed, x.request.Method)}
	}
}

// fail reports an error in place of the reply or, if part of a result has been
// sent, as its last line. The caller must then abort the connection.
func (s *server) fail(x *exchange, err error) {
	if cause := context.Cause(x.context()); fault.Is(cause, fault.Unavailable) {
		err = cause // the node is stopping, so the request is worth repeating
	}
	failure, status := fault.From(err), statusOf(x.request, err)
	if status == http.StatusInternalServerError || x.streaming && status != statusClientGone {
		s.log.Error("request failed", "method", x.request.Method, "path", x.request.URL.Path,
			"code", failure.Code, "error", failure.Message)
	}
	if x.streaming {
		x.status = status
		x.out = append(x.out, api.ErrorLine...)
		x.out.appendJSON(failure)
		_ = x.stream() // the connection is about to be dropped anyway
		return
	}
	if status == http.StatusServiceUnavailable {
		x.response.Header().Set("Retry-After", "1")
	}
	x.out = x.out[:0]
	x.replyJSON(status, map[string]any{"error": failure})
}

// statusOf derives the HTTP status from an error's SQLSTATE. 503 is kept for
// what is worth repeating unchanged, since clients do.
func statusOf(r *http.Request, err error) int {
	if errors.Is(context.Cause(r.Context()), context.Canceled) {
		return statusClientGone
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.status
	}
	code := fault.From(err).Code
	switch code {
	case fault.Unavailable:
		return http.StatusServiceUnavailable
	case fault.Canceled:
		return http.StatusGatewayTimeout
	case fault.OutOfMemory:
		return http.StatusInsufficientStorage
	case fault.Forbidden:
		return http.StatusForbidden
	case fault.DuplicateTable, fault.Conflict, fault.WrongState:
		return http.StatusConflict
	case fault.UndefinedTable:
		if r.PathValue("name") != "" {
			return http.StatusNotFound
		}
	}
	if class := code[:2]; class == "58" || class == "XX" { // system and internal errors
		return http.StatusInternalServerError
	}
	return http.StatusBadRequest
}
