package clicks

import (
	"encoding/binary"
	"encoding/hex"
	"io"
	"strconv"
	"time"
)

// User holds what never changes for one user.
type User struct {
	// Number is the user's rank in the population; low numbers are more active.
	Number                                       uint32
	Platform, Country, City, Channel, AppVersion int16
	id                                           uint64
}

// Event is one row of the clicks cube.
type Event struct {
	// Time is the Unix time in milliseconds.
	Time int64
	User
	Kind, Category, Page, Campaign int16
	// Cents is the amount, or 0 where it is NULL.
	Cents     int32
	LatencyMS int32
}

// AppendID appends the user's 18-character user_id.
func (u *User) AppendID(dst []byte) []byte {
	var id [8]byte
	binary.BigEndian.PutUint64(id[:], u.id)
	return hex.AppendEncode(append(dst, "u_"...), id[:])
}

// AppendJSON appends the event as one JSON object, with no line end.
func (e *Event) AppendJSON(dst []byte) []byte {
	dst = appendTime(append(dst, `{"ts":"`...), e.Time)
	dst = e.AppendID(append(dst, `","user_id":"`...))
	dst = append(append(dst, `","event":"`...), Kinds.Values[e.Kind]...)
	dst = append(append(dst, `","platform":"`...), Platforms.Values[e.Platform]...)
	dst = append(append(dst, `","country":"`...), Countries.Values[e.Country]...)
	dst = append(append(dst, `","city":"`...), Cities[e.City]...)
	dst = append(append(dst, `","channel":"`...), Channels.Values[e.Channel]...)
	dst = append(append(dst, `","app_version":"`...), AppVersions.Values[e.AppVersion]...)
	dst = append(append(dst, `","category":"`...), Categories.Values[e.Category]...)
	dst = append(append(dst, `","page":"`...), Pages.Values[e.Page]...)
	if e.Campaign == NoCampaign {
		dst = append(dst, `","campaign":null`...)
	} else {
		dst = append(append(append(dst, `","campaign":"`...), Campaigns.Values[e.Campaign]...), '"')
	}
	if e.Cents == 0 {
		dst = append(dst, `,"amount":null`...)
	} else {
		dst = strconv.AppendInt(append(dst, `,"amount":`...), int64(e.Cents/100), 10)
		dst = appendPair(append(dst, '.'), int(e.Cents%100))
	}
	dst = strconv.AppendInt(append(dst, `,"latency_ms":`...), int64(e.LatencyMS), 10)
	return append(dst, '}')
}

// appendTime writes RFC 3339 with milliseconds, several times faster than time.AppendFormat.
func appendTime(dst []byte, unixMS int64) []byte {
	t := time.UnixMilli(unixMS).UTC()
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	ms := t.Nanosecond() / 1e6
	dst = appendPair(appendPair(dst, year/100), year%100)
	dst = appendPair(append(dst, '-'), int(month))
	dst = appendPair(append(dst, '-'), day)
	dst = appendPair(append(dst, 'T'), hour)
	dst = appendPair(append(dst, ':'), minute)
	dst = appendPair(append(dst, ':'), second)
	return append(appendPair(append(dst, '.', '0'+byte(ms/100)), ms%100), 'Z')
}

func appendPair(dst []byte, n int) []byte { return append(dst, '0'+byte(n/10), '0'+byte(n%10)) }

// WriteLines writes the next n events of the stream to w as JSON lines.
func (g *Generator) WriteLines(w io.Writer, n int64) error {
	const flushAt = 256 << 10
	buffer := make([]byte, 0, 2*flushAt)
	for ; n > 0; n-- {
		e := g.Next()
		buffer = append(e.AppendJSON(buffer), '\n')
		if len(buffer) >= flushAt || n == 1 {
			if _, err := w.Write(buffer); err != nil {
				return err
			}
			buffer = buffer[:0]
		}
	}
	return nil
}
