package httpapi

import (
	"github.com/go-faster/jx"

	"livecube/cubing/calendar"
	"livecube/cubing/value"
	"livecube/cubing/vector"
	"livecube/serving/api"
)

// jsonResult writes {"columns": ..., "rows": ..., "stats": ...}.
type jsonResult struct {
	output
	zone    *calendar.Zone
	hasRows bool
}

func newJSONResult(x *exchange) encoder { return &jsonResult{output: output{x, api.MediaJSON}} }

func (r *jsonResult) Begin(names []string, types []vector.Type, zone *calendar.Zone) error {
	r.zone = zone
	w := jx.Writer{Buf: r.out}
	w.RawStr(`{"columns":[`)
	for i, name := range names {
		if i > 0 {
			w.Comma()
		}
		w.RawStr(`{"name":`)
		w.Str(name)
		w.RawStr(`,"type":`)
		w.Str(types[i].String())
		w.ObjEnd()
	}
	w.RawStr("],\n\"rows\":[")
	r.out = w.Buf
	return nil
}

func (r *jsonResult) Write(rows *vector.Batch) error {
	for row := range rows.Len {
		out := r.out
		if r.hasRows {
			out = append(out, ',')
		}
		r.hasRows = true
		out = append(out, '[')
		for i, column := range rows.Cols {
			if i > 0 {
				out = append(out, ',')
			}
			out = value.AppendJSON(out, column, row, r.zone)
		}
		out = append(out, ']')
		r.out = out
		if err := r.spill(); err != nil {
			return err
		}
	}
	return nil
}

func (r *jsonResult) end(stats api.Stats) error {
	r.out = append(r.out, "],"+api.StatsLine...)
	r.out.appendJSON(stats)
	r.out = append(r.out[:len(r.out)-1], "}\n"...)
	return r.finish()
}

// abandon ends the rows. The object is never closed, so parsers refuse it.
func (r *jsonResult) abandon() { r.out = append(r.out, "],"...) }
