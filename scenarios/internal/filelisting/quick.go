package filelisting

import (
	"path"
	"slices"
	"strings"
)

// QuickScript is Script at a fraction of its cost: it hashes only the small files
// below /etc, /root and /var, and gives the others their modification time as a digest.
var QuickScript = "is_quick=true\n" + Script

// ListLost returns the files of before that are not in after, at their path or at a new one.
// It ignores empty files, and those that the node's daemons delete.
func ListLost(before, after Listing) []string {
	movedDigests, setAsideNames := map[string]bool{}, map[string]bool{}
	for name, file := range after {
		if before[name] == file {
			continue
		}
		movedDigests[file.digest] = true
		// A file that was written until it was moved has another digest.
		if strings.Contains(name, ".set-aside") {
			baseName, _, _ := strings.Cut(path.Base(name), ".set-aside")
			setAsideNames[baseName] = true
		}
	}
	var lost []string
	for name, file := range before {
		_, isPresent := after[name]
		hasData := strings.HasPrefix(file.mode, "-") && file.detail != "0" && file.digest != ""
		isMoved := movedDigests[file.digest] || setAsideNames[path.Base(name)]
		if hasData && !isPresent && !isMoved && !volatileTrees.MatchString(name) {
			lost = append(lost, name)
		}
	}
	slices.Sort(lost)
	return lost
}
