// Package clicks generates a seeded clickstream for the example cube of the
// same name: skewed users in short sessions, nine dimensions, and some late
// events. docs/loadtest.md describes the distributions.
package clicks

import (
	"math/bits"
	"math/rand/v2"
	"time"
)

const (
	// DefaultSpan is the event time that the standard workload covers.
	DefaultSpan = 14 * 24 * time.Hour
	// MaxLateness bounds how far a late event lies behind its neighbours.
	MaxLateness = 6 * time.Hour

	latePercent     = 1
	campaignPercent = 20
	// A session has 1 to maxSessionEvents events, about sessionPause apart.
	maxSessionEvents = 11
	sessionPause     = 30 * time.Second
	// maxSessions keeps the open sessions in the CPU's cache at high rates.
	maxSessions = 4096
	// usersPerThousandEvents makes 10 million events meet about 850,000 users.
	usersPerThousandEvents = 132
	// maxUsers keeps user numbers within 32 bits.
	maxUsers = 1<<32 - 1
)

// DefaultStart is when the standard workload begins.
var DefaultStart = time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)

// Config describes a stream. Equal configurations give equal streams.
type Config struct {
	Seed uint64
	// Events is how many events fill Span. The stream goes on past it, at the same pace.
	Events int64
	// Start and Span default to DefaultStart and DefaultSpan.
	Start time.Time
	Span  time.Duration
	// Users is the population that sessions draw from. By default it grows with Events.
	Users int64
	// Cohort names the population. Streams of different cohorts share no user_id.
	Cohort uint32
}

// Generator makes the events of one stream. It is not goroutine-safe.
type Generator struct {
	random   *rand.PCG
	users    uint64
	cohort   uint64
	sessions []session
	start    int64   // ms
	step     float64 // ms between events
	made     int64
}

type session struct {
	user User
	left int
}

// New returns a generator at the start of its stream.
func New(c Config) *Generator {
	c.Events = max(c.Events, 1)
	if c.Start.IsZero() {
		c.Start = DefaultStart
	}
	if c.Span <= 0 {
		c.Span = DefaultSpan
	}
	if c.Users <= 0 {
		c.Users = c.Events*usersPerThousandEvents/1000 + 1
	}
	perSecond := float64(c.Events) / c.Span.Seconds()
	// Few enough that the sessions left open at the end do not skew a small stream.
	open := min(perSecond*sessionPause.Seconds(), float64(c.Events)/1000, maxSessions)
	return &Generator{
		random:   rand.NewPCG(c.Seed, uint64(c.Cohort)),
		users:    uint64(min(c.Users, maxUsers)),
		cohort:   uint64(c.Cohort) << 32,
		sessions: make([]session, int(open)+1),
		start:    c.Start.UnixMilli(),
		step:     1000 / perSecond,
	}
}

// Next returns the next event, with times spread evenly over the span. A late
// event never lies before the start.
func (g *Generator) Next() Event {
	e := g.At(g.start + int64(float64(g.made)*g.step))
	e.Time = max(e.Time, g.start)
	g.made++
	return e
}

// At returns the next event as arriving at the given Unix time in milliseconds.
func (g *Generator) At(arrival int64) Event {
	s := &g.sessions[g.below(uint64(len(g.sessions)))]
	if s.left == 0 {
		*s = session{user: g.drawUser(), left: 1 + int(g.below(maxSessionEvents))}
	}
	s.left--

	r := g.random.Uint64()
	e := Event{
		Time:      arrival,
		User:      s.user,
		Kind:      Kinds.draw(r),
		Category:  Categories.draw(r >> 16),
		Page:      Pages.draw(r >> 32),
		Campaign:  NoCampaign,
		LatencyMS: 5 + int32(g.skewed(2000, 3)),
	}
	if g.below(100) < campaignPercent {
		e.Campaign = Campaigns.draw(r >> 48)
	}
	if e.Kind == Purchase {
		e.Cents = 99 + int32(g.skewed(50_000, 3))
	}
	if g.below(100) < latePercent {
		e.Time -= 1 + int64(g.below(uint64(MaxLateness.Milliseconds())))
	}
	return e
}

// drawUser picks a user. All but the number is a function of the id, so the
// population takes no memory.
func (g *Generator) drawUser() User {
	number := g.skewed(g.users, 2)
	id := scramble(g.cohort | number)
	traits := scramble(id)
	country := Countries.draw(traits)
	return User{
		Number:     uint32(number),
		id:         id,
		Country:    country,
		City:       country*citiesPerCountry + cityRanks.draw(traits>>16),
		Platform:   Platforms.draw(traits >> 32),
		Channel:    Channels.draw(traits >> 48),
		AppVersion: AppVersions.draw(id),
	}
}

// below returns a uniform number in [0, n).
func (g *Generator) below(n uint64) uint64 {
	high, _ := bits.Mul64(g.random.Uint64(), n)
	return high
}

// skewed returns n times a uniform fraction raised to the power, so that small
// results are common.
func (g *Generator) skewed(n uint64, power int) uint64 {
	fraction := g.random.Uint64()
	product := fraction
	for range power - 1 {
		product, _ = bits.Mul64(product, fraction)
	}
	high, _ := bits.Mul64(product, n)
	return high
}

// scramble is one-to-one: adding, multiplying by an odd number and folding in
// the high bits can each be undone.
func scramble(x uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	for range 3 {
		x = (x + 1) * odd
		x ^= x >> 31
	}
	return x
}
