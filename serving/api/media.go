package api

// The media types in which a query's result can be asked for.
const (
	MediaJSON  = "application/json"
	MediaCSV   = "text/csv"
	MediaArrow = "application/vnd.apache.arrow.stream"
)

// StatsHeader carries Stats as JSON beside a result that is not JSON. It is a
// trailer if the result was streamed.
const StatsHeader = "Livecube-Stats"
