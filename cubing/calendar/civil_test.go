package calendar

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestCivilAgreesWithGo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range int64(200_000) {
		days := i - 50_000
		if i%2 == 0 {
			days = MinDate + random.Int64N(MaxDate-MinDate)
		}
		want := time.Unix(days*86400, 0).UTC()
		year, month, day := Civil(days)
		if year != want.Year() || month != int(want.Month()) || day != want.Day() || Days(year, month, day) != days {
			t.Fatalf("day %d is %v, got %d-%d-%d", days, want, year, month, day)
		}
		wantYear, wantWeek := want.ISOWeek()
		if y, w := ISOWeek(days); y != wantYear || w != wantWeek || ISOYearStart(y)+int64(w-1)*7 != WeekStart(days) {
			t.Fatalf("%v: ISO week %d-%d", want, y, w)
		}
		if Weekday(days) != int(want.Weekday()) || DaysInMonth(year, month) != want.AddDate(0, 1, -day+1).AddDate(0, 0, -1).Day() {
			t.Fatalf("%v: weekday %d, month of %d days", want, Weekday(days), DaysInMonth(year, month))
		}
	}
}

func TestConstantsAreTheDatesTheyName(t *testing.T) {
	for _, c := range [][2]int64{
		{MinDate, Days(-4713, 11, 24)}, {MaxDate, Days(5874897, 12, 31)}, {MaxTime + 1, Days(294245, 1, 1) * Day},
		{cycleStart, Days(2200, 1, 1) * Day}, {indexStart, Days(1800, 1, 1) * Day},
	} {
		if c[0] != c[1] {
			t.Errorf("got %d, want %d", c[0], c[1])
		}
	}
}
