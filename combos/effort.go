package combos

import "slices"

// Clamp fits a rung to a ladder: it returns the ladder's highest rung that is not
// above effort, else its lowest. The rungs are low, medium, high, xhigh, max and
// ultra. The result is "" if effort is no rung, or the ladder has none.
func Clamp(effort string, ladder []string) string {
	rungs := [...]string{"low", "medium", "high", "xhigh", "max", "ultra"}
	wanted := slices.Index(rungs[:], effort)
	if wanted < 0 {
		return ""
	}
	best := ""
	for i, rung := range rungs {
		if slices.Contains(ladder, rung) && (i <= wanted || best == "") {
			best = rung
		}
	}
	return best
}
