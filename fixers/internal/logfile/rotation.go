package logfile

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// generation is the position of a file among those that one log was rotated into.
type generation struct {
	// series is the same for all files of the log.
	series string
	// restartCount is the number in the name of a container's log, such as 3.log.
	restartCount int
	// age is the suffix that logrotate increments, and 0 for the current file.
	age int
	// date is the time of rotation, and "" for the current file.
	date string
}

var (
	compressionSuffix = regexp.MustCompile(`\.(?:gz|xz|zst|bz2)$`)
	// ageSuffix requires the name of a log, because split(1) numbers its parts in the opposite order.
	ageSuffix    = regexp.MustCompile(`^(.*(?:log|messages|dmesg|debug|secure|\.txt|\.out|\.err))\.(\d{1,4})$`)
	dateSuffix   = regexp.MustCompile(`^(.+?)[.-](20\d\d-?\d\d-?\d\d[\dT:.-]*?)(\.log)?$`)
	containerLog = regexp.MustCompile(`^(.*/)(\d{1,9})\.log$`)
)

func parseGeneration(name string) generation {
	g := generation{series: compressionSuffix.ReplaceAllString(name, "")}
	if parts := ageSuffix.FindStringSubmatch(g.series); parts != nil {
		g.series = parts[1]
		g.age, _ = strconv.Atoi(parts[2]) // The expression admits only digits.
	} else if parts := dateSuffix.FindStringSubmatch(g.series); parts != nil {
		g.series, g.date = parts[1]+parts[3], parts[2]
	}
	if parts := containerLog.FindStringSubmatch(g.series); parts != nil {
		g.series = parts[1]
		g.restartCount, _ = strconv.Atoi(parts[2])
	}
	return g
}

// GetSeries returns a key that the rotated files of one log share, as do the logs of
// one container's restarts. The name is separated by slashes.
func GetSeries(name string) string { return parseGeneration(name).series }

// SortOldestFirst returns items with the files of each series together and oldest
// first. The series keep the order in which they first occur.
func SortOldestFirst[T any](items []T, getName func(T) string) []T {
	type key struct {
		generation
		seriesIndex int
		item        T
	}
	keys := make([]key, len(items))
	indexBySeries := map[string]int{}
	for i, item := range items {
		g := parseGeneration(getName(item))
		if _, isKnown := indexBySeries[g.series]; !isKnown || g.series == "" {
			indexBySeries[g.series] = i
		}
		g.date = cmp.Or(g.date, "current") // Letters sort after digits.
		keys[i] = key{g, indexBySeries[g.series], item}
	}
	slices.SortStableFunc(keys, func(a, b key) int {
		return cmp.Or(cmp.Compare(a.seriesIndex, b.seriesIndex), cmp.Compare(a.restartCount, b.restartCount),
			cmp.Compare(b.age, a.age), strings.Compare(a.date, b.date))
	})
	sorted := make([]T, len(items))
	for i, k := range keys {
		sorted[i] = k.item
	}
	return sorted
}
