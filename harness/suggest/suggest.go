// Package suggest finds what a person meant by a word that is not known.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestTypo bounds the work: the cost of a distance is the product of the two lengths.
const longestTypo = 500

// Unknown refuses a word, with the nearest known one or else with them all. what is a noun such as "label".
func Unknown(what, word string, known []string) error {
	if meant := nearest(word, known, levenshtein.ComputeDistance); meant != "" {
		return fmt.Errorf("there is no %s %q; did you mean %q?", what, word, meant)
	}
	return fmt.Errorf("there is no %s %q; the %ss are: %s", what, word, what, strings.Join(known, ", "))
}

// Containing is the text that comes nearest to having a phrase in it, or "" if none is near.
func Containing(phrase string, texts []string) string {
	return nearest(phrase, texts, func(phrase, text string) int {
		words, wanted := strings.Fields(text), len(strings.Fields(phrase))
		least := levenshtein.ComputeDistance(phrase, text)
		for first := range words {
			// One word more or fewer allows for a space or a short word that was missed.
			for length := max(wanted-1, 1); length <= wanted+1 && first+length <= len(words); length++ {
				least = min(least, levenshtein.ComputeDistance(phrase, strings.Join(words[first:first+length], " ")))
			}
		}
		return least
	})
}

func nearest(word string, known []string, distance func(word, candidate string) int) (best string) {
	if len(word) > longestTypo {
		return ""
	}
	least := max(2, len(word)/4) + 1
	for _, candidate := range known {
		if d := distance(strings.ToLower(word), strings.ToLower(candidate)); d < least {
			best, least = candidate, d
		}
	}
	return best
}
