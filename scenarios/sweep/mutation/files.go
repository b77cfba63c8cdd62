package mutation

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/scenarios/sweep/inventory"
)

// matchFile returns the identifier of a file: the shortest suffix of its path that is specific to it.
func matchFile(file *inventory.File, things *inventory.Inventory) string {
	name := path.Base(file.Path)
	isAmbiguous := slices.ContainsFunc(things.Files, func(other *inventory.File) bool {
		return other != file && path.Base(other.Path) == name
	})
	// Any finding about a component has its name, and that of its unit.
	isGeneric := !strings.ContainsAny(name, "._-") || path.Ext(name) == ".service"
	if !isAmbiguous && !isGeneric {
		return matchToken(name, path.Base(file.RealPath))
	}
	pattern := matchToken(path.Join(path.Base(path.Dir(file.Path)), name))
	isUnitBinary := slices.ContainsFunc(things.Units, func(unit inventory.Unit) bool { return unit.Unit == name })
	if file.Type == inventory.TypeExecutable && !isUnitBinary {
		// A program that is looked up in a list of directories is quoted without one.
		pattern += `|\x22` + strings.ReplaceAll(regexp.QuoteMeta(name), `"`, `\x22`) + `\x5c*\x22`
	}
	return pattern
}

// fileOperators maps an operator to its command. Each writes through a link, and keeps the mode.
var fileOperators = []struct{ name, command string }{
	{"delete", `rm %s`},
	{"empty", `: >%s`},
	{"truncate", `truncate --size $(($(stat -L -c %%s %[1]s) / 3)) %[1]s`},
	{"garble", `head -c 64 /dev/zero | dd of=%s conv=notrunc status=none`},
	{"replace-with-directory", `rm %[1]s; mkdir %[1]s`},
}

func listFileMutations(file *inventory.File, things *inventory.Inventory) []Mutation {
	var mutations []Mutation
	add := func(operator string, commands ...string) {
		m := newFileMutation(file, KindFile, operator, file.Path, commands...)
		m.Identifier = matchFile(file, things)
		// Owners create state files again, and most other files that a unit reads are optional.
		m.isLikelyToBreak = !slices.Contains([]inventory.FileType{inventory.TypeState, inventory.TypeText}, file.Type) ||
			file.Type == inventory.TypeState && (operator == "truncate" || file.DataDirectory != "")
		if file.Type == inventory.TypeUnit && len(file.Flags) == 1 {
			m.isLikelyToBreak = false
		}
		mutations = append(mutations, m)
	}
	for _, operator := range fileOperators {
		command := formatCommand(operator.command, file.Path)
		if file.Type == inventory.TypeExecutable && !strings.HasPrefix(command, "rm ") {
			// The kernel refuses to write to a program that runs.
			add(operator.name, formatCommand("cp -p %[1]s %[2]s; mv %[2]s %[1]s", file.Path, file.Path+".new"), command)
			continue
		}
		add(operator.name, command)
	}
	switch file.Type {
	case inventory.TypeExecutable:
		add("drop-execute-bit", formatCommand("chmod a-x %s", file.Path))
	case inventory.TypeManifest, inventory.TypeYAML, inventory.TypeJSON, inventory.TypeTOML:
		add("leave-conflict-marker", formatCommand("sed -i '3i <<<<<<< HEAD' %s", file.Path))
	}
	return mutations
}
