package fault

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestCompared bounds the quadratic edit distance on hostile names.
const longestCompared = 128

// Nearest returns the candidate spelled most like word, and whether it is
// close enough to be a likely typing mistake.
func Nearest(word string, candidates []string) (nearest string, likely bool) {
	word = strings.ToLower(word[:min(len(word), longestCompared)])
	best := -1
	for _, candidate := range candidates {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); best < 0 || d < best {
			nearest, best = candidate, d
		}
	}
	return nearest, best >= 0 && best <= max(1, len(word)/3)
}
