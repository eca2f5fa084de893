package clicks

import (
	"fmt"
	"strings"
)

const (
	// Purchase is the index in Kinds of the only event that has an amount.
	Purchase = 7
	// NoCampaign is the Campaign of an event whose campaign is NULL.
	NoCampaign = -1

	citiesPerCountry = 30
	// drawSlots gives the rarest of 500 values a few slots, in 32 KiB.
	drawSlots = 1 << 14
)

// The dimensions' values, the most common first. Events hold indexes into them.
var (
	Kinds     = newDimension(strings.Fields("view click scroll search cart login share purchase logout review signup error"))
	Platforms = newDimension(strings.Fields("android ios web tv"))
	Countries = newDimension(strings.Fields(`US IN BR GB DE JP FR ID MX CA IT ES KR AU TR NL PL AR PH VN
		TH SE CO EG NG ZA SA MY PK BE CH AT UA CL PT RO CZ DK NO FI
		IE GR HU IL NZ SG PE AE KE MA BD TW HK SK BG HR LT EE UY IS`))
	Channels = newDimension(strings.Fields(`organic direct email social ads referral push affiliate video display
		sms partner podcast print radio store blog forum qr other`))
	AppVersions = newDimension(numbered(30, func(i int) string { return fmt.Sprintf("%d.%d.0", 7-i/10, 9-i%10) }))
	Categories  = newDimension(numbered(200, func(i int) string { return fmt.Sprintf("cat-%03d", i+1) }))
	Pages       = newDimension(numbered(50, func(i int) string { return fmt.Sprintf("/p/%02d", i+1) }))
	Campaigns   = newDimension(numbered(500, func(i int) string { return fmt.Sprintf("promo-%03d", i+1) }))
	// Cities are grouped by country, and skewed within each.
	Cities = numbered(len(Countries.Values)*citiesPerCountry, func(i int) string {
		return fmt.Sprintf("%s-city-%02d", Countries.Values[i/citiesPerCountry], i%citiesPerCountry+1)
	})

	cityRanks = newDimension(Cities[:citiesPerCountry])
)

// Dimension is a list of values that occur by Zipf's law: the nth is n times
// rarer than the first.
type Dimension struct {
	Values []string
	slots  [drawSlots]int16
}

func newDimension(values []string) *Dimension {
	d := &Dimension{Values: values}
	var total, sum float64
	for i := range values {
		total += 1 / float64(i+1)
	}
	slot := 0
	for i := range values {
		sum += 1 / float64(i+1)
		for ; slot < drawSlots && float64(slot) < sum/total*drawSlots; slot++ {
			d.slots[slot] = int16(i)
		}
	}
	return d
}

// draw turns the low bits of a random number into the index of a value.
func (d *Dimension) draw(random uint64) int16 { return d.slots[random%drawSlots] }

func numbered(n int, name func(int) string) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = name(i)
	}
	return names
}
