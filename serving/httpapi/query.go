package httpapi

import (
	"bytes"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"livecube/internal/fault"
	"livecube/serving/api"
)

// encoder appends a result to an exchange's out, in one format.
type encoder interface {
	api.ResultWriter
	// end completes the result.
	end(stats api.Stats) error
	// abandon prepares for api.ErrorLine, such that no reader of the format
	// takes what it has received for a whole result.
	abandon()
}

func (s *server) query(x *exchange) error {
	body, err := x.readBody()
	if err != nil {
		return err
	}
	query, err := parseQuery(body)
	if err != nil {
		return err
	}
	result, err := negotiate(x)
	if err != nil {
		return err
	}
	stats, err := s.backend.Query(x.context(), query, result)
	if err != nil {
		result.abandon()
		return err
	}
	stats.Cuboids = orEmpty(stats.Cuboids)
	return result.end(stats)
}

// encoders makes the encoder for each media range that Accept may name.
var encoders = map[string]func(*exchange) encoder{
	api.MediaJSON: newJSONResult, "application/*": newJSONResult, "*/*": newJSONResult, "": newJSONResult,
	api.MediaCSV: newCSVResult, "text/*": newCSVResult,
	api.MediaArrow: newArrowResult,
}

// negotiate picks the format that Accept rates highest: among equals the first,
// and a named one before a wildcard.
func negotiate(x *exchange) (encoder, error) {
	accept := strings.Join(x.request.Header["Accept"], ",")
	if newEncoder, ok := encoders[accept]; ok {
		return newEncoder(x), nil
	}
	best, bestQuality := "", 0.0
	for item := range strings.SplitSeq(accept, ",") {
		media, params, err := mime.ParseMediaType(item)
		if err != nil || encoders[media] == nil {
			continue
		}
		quality, err := strconv.ParseFloat(params["q"], 64)
		if err != nil {
			quality = 1
		}
		if quality > bestQuality || quality == bestQuality && strings.HasSuffix(best, "*") {
			best, bestQuality = media, quality
		}
	}
	if best != "" {
		return encoders[best](x), nil
	}
	refused := fault.New(fault.NotSupported, "no result format matches Accept: %s", accept)
	if strings.Contains(accept, "parquet") {
		refused = fault.New(fault.NotSupported, "a result in Parquet is not supported yet")
	}
	return nil, &refusal{http.StatusNotAcceptable,
		refused.WithHint("accept %s, %s or %s", api.MediaJSON, api.MediaCSV, api.MediaArrow)}
}

// output is the part that the encoders share: it decides between one reply and
// a stream.
type output struct {
	*exchange
	contentType string
}

// spill sends what has been encoded, if that is too much to hold back.
func (o output) spill() error {
	if len(o.out) < streamAfter {
		return nil
	}
	if !o.request.ProtoAtLeast(1, 1) {
		return &refusal{http.StatusHTTPVersionNotSupported, fault.New(fault.NotSupported,
			"a result this large needs HTTP/1.1, in which a failure part-way can be told from its end")}
	}
	o.response.Header().Set("Content-Type", o.contentType)
	return o.stream()
}

// finish sends the rest of the result.
func (o output) finish() error {
	if o.streaming {
		return o.stream()
	}
	o.reply(http.StatusOK, o.contentType)
	return nil
}

// finishWithStats is finish for a format that has no place for the stats. A
// trailer goes only to a caller that asks, since some fail on a long one.
func (o output) finishWithStats(stats api.Stats) error {
	var text buffer
	text.appendJSON(stats)
	value := string(bytes.TrimSpace(text))
	if !o.streaming {
		o.response.Header().Set(api.StatsHeader, value)
	} else if strings.Contains(o.request.Header.Get("TE"), "trailers") {
		o.response.Header().Set(http.TrailerPrefix+api.StatsHeader, value)
	}
	return o.finish()
}
