package calendar

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // zones must load on machines that have no zone files

	"livecube/internal/fault"
)

// maxZoneName is PostgreSQL's limit, far above the longest IANA name.
const maxZoneName = 255

// ianaZones maps lower-case names to zones. Only names that exist are kept, so
// it cannot outgrow the zone database.
var ianaZones sync.Map

// LoadZone finds a zone by its IANA name in any letter case, in the machine's zone
// database or else the one built in. Failing that, the name may be a common
// abbreviation such as PST, or a POSIX offset such as UTC+3 or +05:30, which
// counts hours WEST of Greenwich.
func LoadZone(name string) (*Zone, error) {
	lower := strings.ToLower(name)
	if lower == "utc" {
		return UTC, nil
	}
	if z, ok := ianaZones.Load(lower); ok {
		return z.(*Zone), nil
	}
	if z := loadIANA(lower); z != nil {
		kept, _ := ianaZones.LoadOrStore(lower, z)
		return kept.(*Zone), nil
	}
	if z := Abbreviated(lower); z != nil {
		return z, nil
	}
	if z := parsePOSIX(name); z != nil {
		return z, nil
	}
	return nil, fault.New(fault.InvalidZone, "time zone %.64q not recognized", name).
		WithHint("Use an IANA name, such as Europe/Paris or UTC.")
}

// ResolveZone reads a zone as AT TIME ZONE and timestamp input do. It is
// LoadZone, but abbreviations come first: CET is +01 even in summer.
func ResolveZone(name string) (*Zone, error) {
	if z := Abbreviated(strings.ToLower(name)); z != nil {
		return z, nil
	}
	return LoadZone(name)
}

// FixedZone returns the zone that is always offset east of UTC. The offset is
// a whole number of seconds, and less than a week.
func FixedZone(offset int64) *Zone {
	east := string(AppendOffset(nil, offset))
	return newFixedZone(fmt.Sprintf("<%s>%s", east, AppendOffset(nil, -offset)), east, offset)
}

// AppendOffset formats an offset as +HH, with minutes and seconds if it has them.
func AppendOffset(dst []byte, offset int64) []byte {
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	dst = append(dst, sign)
	if offset < 10*Hour {
		dst = append(dst, '0')
	}
	dst = strconv.AppendInt(dst, offset/Hour, 10)
	for unit := Hour; unit > Second && offset%unit != 0; unit /= 60 {
		n := byte(offset % unit / (unit / 60))
		dst = append(dst, ':', '0'+n/10, '0'+n%10)
	}
	return dst
}

var (
	// ianaName leaves out dots, so that a name cannot be a path to another file.
	ianaName = regexp.MustCompile(`^[a-z][a-z0-9_+-]*(/[a-z][a-z0-9_+-]*)*$`)
	nameWord = regexp.MustCompile(`[a-z0-9]+`)
)

// oddWords are the words of IANA names that are not simply capitalised.
var oddWords = strings.Fields(`ACT BajaNorte BajaSur CET CHAT CST6CDT ComodRivadavia DeNoronha DumontDUrville
	EET EST EST5EDT EasterIsland GB GMT GMT0 HST IN LHI MET MST MST7MDT McMurdo NSW NZ PRC PST8PDT ROC ROK SU UCT US
	UTC WET au es of`)

// loadIANA returns nil for an unknown name. Go matches names exactly and cannot
// list them, so their letter case is rebuilt.
func loadIANA(lower string) *Zone {
	if len(lower) > maxZoneName || !ianaName.MatchString(lower) || strings.HasPrefix(lower, "local") {
		return nil
	}
	location, err := time.LoadLocation(nameWord.ReplaceAllStringFunc(lower, respell))
	if err != nil {
		return nil
	}
	return newZone(location)
}

func respell(word string) string {
	for _, odd := range oddWords {
		if strings.EqualFold(word, odd) {
			return odd
		}
	}
	return strings.ToUpper(word[:1]) + word[1:]
}

var posixOffset = regexp.MustCompile(`^(?:<([A-Z0-9:+-]*)>|([A-Z/_]*))([+-]?)(\d{1,3})(?::(\d\d?)(?::(\d\d?))?)?$`)

// parsePOSIX reads a POSIX zone that has no summer time, or returns nil.
func parsePOSIX(name string) *Zone {
	name = strings.ToUpper(name)
	match := posixOffset.FindStringSubmatch(name)
	if match == nil || len(name) > maxZoneName {
		return nil
	}
	var offset int64
	for i, limit := range []int64{7 * 24, 60, 60} {
		n, _ := strconv.ParseInt("0"+match[4+i], 10, 64)
		if n >= limit {
			return nil
		}
		offset = offset*60 + n*Second
	}
	if match[3] != "-" {
		offset = -offset
	}
	return newFixedZone(name, match[1]+match[2], offset)
}

// Abbreviated returns the fixed zone that a lower-case abbreviation stands for
// in PostgreSQL, or nil. Those whose meaning has changed over time are left out.
func Abbreviated(lower string) *Zone { return abbreviations[lower] }

var abbreviations = func() map[string]*Zone {
	byMinutes := map[int64]string{
		-600: "hst", -540: "akst", -480: "akdt pst", -420: "mst pdt", -360: "cst mdt", -300: "cdt cot est pet",
		-240: "ast bot edt", -210: "nst", -180: "adt brt uyt", -150: "ndt", -120: "brst",
		0: "gmt uct ut utc wet z zulu", 60: "bst cet met wat", 120: "cest eet ist mest sast", 180: "eat eest idt",
		240: "mut", 270: "aft", 300: "pkt uzt", 345: "npt", 390: "mmt", 420: "ict", 480: "awst hkt myt pht",
		540: "jst kst", 570: "acst", 600: "aest", 630: "acdt", 660: "aedt", 720: "nzst", 780: "nzdt",
	}
	zones := map[string]*Zone{}
	for minutes, names := range byMinutes {
		for name := range strings.FieldsSeq(names) {
			zones[name] = FixedZone(minutes * Minute)
		}
	}
	zones["utc"] = UTC
	return zones
}()
