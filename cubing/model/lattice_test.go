package model

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"livecube/cubing/calendar"
)

// dimensions lists the columns of wideCube that have the numbers.
func dimensions(numbers ...int) string {
	names := make([]string, len(numbers))
	for i, number := range numbers {
		names[i] = fmt.Sprint("d", number)
	}
	return "[" + strings.Join(names, ", ") + "]"
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// wideCube is two lines that define the text columns d0, d1 and so on.
func wideCube(columns int) string {
	return "cube: t\ncolumns: " + strings.NewReplacer("[", "{", ",", ": text,", "]", ": text}\n").Replace(dimensions(upTo(columns)...))
}

func wideLattice(columns int, rules string) string {
	return wideCube(columns) + "cuboids:\n- {by: " + dimensions(upTo(columns)...) + ", combinations: {" + rules + "}}\n"
}

// rules is a lattice as the reference states it: a test of any subset.
type rules struct {
	max                int
	mandatory          []int
	hierarchies, joint [][]int
}

func (r rules) allow(subset uint) bool {
	has := func(d int) bool { return subset>>d&1 == 1 }
	lacks := func(d int) bool { return !has(d) }
	size := bits.OnesCount(subset)
	for i, group := range slices.Concat(r.hierarchies, r.joint) {
		held := len(slices.DeleteFunc(slices.Clone(group), lacks))
		if slices.ContainsFunc(group[:held], lacks) || i >= len(r.hierarchies) && held%len(group) != 0 {
			return false
		}
		size -= max(held-1, 0)
	}
	return size <= r.max && !slices.ContainsFunc(r.mandatory, lacks)
}

func (r rules) String() string {
	lists := func(groups [][]int) string {
		var texts []string
		for _, group := range groups {
			texts = append(texts, dimensions(group...))
		}
		return "[" + strings.Join(texts, ", ") + "]"
	}
	return fmt.Sprintf("max: %d, mandatory: %s, hierarchies: %s, joint: %s", r.max, dimensions(r.mandatory...), lists(r.hierarchies), lists(r.joint))
}

func randomRules(random *rand.Rand, columns int) (r rules) {
	for group := range slices.Chunk(random.Perm(columns), 1+random.IntN(3)) {
		switch random.IntN(7) {
		case 0:
			r.mandatory = append(r.mandatory, group...)
		case 1, 2:
			r.hierarchies = append(r.hierarchies, group)
		case 3:
			r.joint = append(r.joint, group)
		}
	}
	r.max = max(1, len(r.mandatory)+random.IntN(columns))
	return r
}

func TestLatticesMatchATestOfEverySubset(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		columns := 1 + random.IntN(10)
		r := randomRules(random, columns)
		var got, want []uint
		for subset := range uint(1) << columns {
			if r.allow(subset) {
				want = append(want, subset)
			}
		}
		for _, shape := range mustParse(t, wideLattice(columns, r.String())).Cuboids {
			subset := uint(0)
			for _, id := range shape.By {
				subset |= 1 << (id - FirstFreeField)
			}
			got = append(got, subset)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("{%s} on %d columns gives %b, want %b", r, columns, got, want)
		}
	}
}

func TestWideLattices(t *testing.T) {
	for file, want := range map[string]int{
		wideLattice(60, "max: 2"):                  1 + 60 + 60*59/2,
		wideLattice(60, "max: 3, mandatory: [d7]"): 1 + 59 + 59*58/2,
		wideLattice(12, ""):                        MaxCuboids,
	} {
		if got := len(mustParse(t, file).Cuboids); got != want {
			t.Errorf("got %d cuboids, want %d", got, want)
		}
	}
	for file, want := range map[string]string{
		wideLattice(60, "max: 3"): "line 4: this lattice has 36,051 cuboids",
		wideLattice(70, ""):       "line 4: this lattice has 1,180,591,620,717,411,303,424 cuboids",
		wideLattice(15, "hierarchies: [[d0, d1, d2]], joint: [[d3, d4]]"): "line 4: this lattice has 8,192 cuboids",
		wideLattice(13, "mandatory: [d0]") + "- {}":                       "line 5: with this entry the cube has more than 4096 cuboids",
	} {
		if _, err := Parse([]byte(file), calendar.UTC); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
