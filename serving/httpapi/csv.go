package httpapi

import (
	"bytes"

	"livecube/cubing/calendar"
	"livecube/cubing/value"
	"livecube/cubing/vector"
	"livecube/serving/api"
)

// csvResult writes what PostgreSQL's COPY ... (FORMAT csv, HEADER) does.
// encoding/csv cannot, as it does not tell an empty string from NULL.
type csvResult struct {
	output
	zone *calendar.Zone
	// text is scratch space for one value.
	text []byte
}

func newCSVResult(x *exchange) encoder {
	return &csvResult{output: output{x, api.MediaCSV + "; charset=utf-8"}}
}

func (r *csvResult) Begin(names []string, _ []vector.Type, zone *calendar.Zone) error {
	r.zone = zone
	header := &vector.Batch{Len: 1}
	for _, name := range names {
		header.Cols = append(header.Cols, vector.OfText(name))
	}
	return r.Write(header)
}

func (r *csvResult) Write(rows *vector.Batch) error {
	for row := range rows.Len {
		for i, column := range rows.Cols {
			if i > 0 {
				r.out = append(r.out, ',')
			}
			if !column.IsNull(row) {
				r.text = value.AppendText(r.text[:0], column, row, r.zone)
				r.out = appendField(r.out, r.text, len(rows.Cols) == 1)
			}
		}
		r.out = append(r.out, '\n')
		if err := r.spill(); err != nil {
			return err
		}
	}
	return nil
}

// appendField quotes text if it would otherwise be read as NULL, as several
// fields or, alone on its line, as COPY's end of data.
func appendField(dst, text []byte, alone bool) []byte {
	if len(text) > 0 && !bytes.ContainsAny(text, ",\"\r\n") && (!alone || string(text) != `\.`) {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for _, c := range text {
		if c == '"' {
			dst = append(dst, '"')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}

func (r *csvResult) end(stats api.Stats) error { return r.finishWithStats(stats) }

// abandon has nothing to add: the quotes in the error line are not valid CSV.
func (r *csvResult) abandon() {}
