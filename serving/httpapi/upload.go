package httpapi

import (
	"errors"
	"net/http"
	"strings"

	"livecube/ingest/upload"
	"livecube/internal/fault"
)

// longestKey bounds an Idempotency-Key, which the catalog keeps for a day.
const longestKey = 255

var uploadParameters = []string{"encoding", "delimiter", "decimal_mark", "columns", "null"}

func (s *server) upload(x *exchange) error {
	query := x.request.URL.Query()
	o := upload.Options{
		ContentType:    x.request.Header.Get("Content-Type"),
		Size:           x.request.ContentLength,
		IdempotencyKey: x.request.Header.Get("Idempotency-Key"),
		SkipBad:        x.isOn(skipBad),
		Encoding:       query.Get("encoding"),
		CSV: upload.CSVOptions{
			Delimiter:   query.Get("delimiter"),
			DecimalMark: query.Get("decimal_mark"),
			NoHeader:    x.isOn(noHeader),
			Nulls:       query["null"],
		},
	}
	for _, names := range query["columns"] {
		o.CSV.Columns = append(o.CSV.Columns, strings.Split(names, ",")...)
	}
	if len(o.IdempotencyKey) > longestKey {
		return fault.New(fault.LimitExceeded, "the Idempotency-Key is longer than %d bytes", longestKey)
	}
	uploaded, err := s.backend.Upload(x.context(), x.tableName(), x, o)
	if errors.Is(err, upload.ErrTooLarge) {
		return &refusal{http.StatusRequestEntityTooLarge, fault.From(err)}
	}
	return x.answer(uploaded, err)
}
