package api

// The media types in which a query's result can be asked for.
const (
	MediaJSON  = "application/json"
	MediaCSV   = "text/csv"
	MediaArrow = "application/vnd.apache.arrow.stream"
	// MediaParquet is not supported yet.
	MediaParquet = "application/vnd.apache.parquet"
)

// The media types that only an upload can have.
const (
	MediaJSONLines = "application/x-ndjson"
	MediaTSV       = "text/tab-separated-values"
	// MediaUnknown leaves the format to the upload's first bytes.
	MediaUnknown = "application/octet-stream"
)

// StatsHeader carries Stats as JSON beside a result that is not JSON. It is a
// trailer if the result was streamed.
const StatsHeader = "Livecube-Stats"

// The beginnings of a result's last line, each followed by a JSON object.
const (
	// StatsLine ends a whole result in JSON, with its Stats.
	StatsLine = "\n\"stats\":"
	// ErrorLine ends a result in any format that failed while it was streamed.
	// The connection is then aborted.
	ErrorLine = "\n\"error\":"
)
