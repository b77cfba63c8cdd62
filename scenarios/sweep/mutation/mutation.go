// Package mutation derives the possible mutations of a node from its inventory, and draws from them by seed.
package mutation

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nodemend/nodemend/fixers"
	"github.com/nodemend/nodemend/scenarios/sweep/inventory"
)

// Kind is the kind of thing that a mutation changes.
type Kind string

// The kinds.
const (
	KindFile        Kind = "file"
	KindField       Kind = "field"
	KindFlag        Kind = "flag"
	KindCertificate Kind = "certificate"
	KindUnit        Kind = "unit"
	KindPort        Kind = "port"
	KindRoute       Kind = "route"
	KindFirewall    Kind = "firewall"
)

// Kinds lists every kind.
var Kinds = []Kind{KindFile, KindField, KindFlag, KindCertificate, KindUnit, KindPort, KindRoute, KindFirewall}

// The names of the nodes in a sweep's labs.
const (
	ControlPlane = "cp"
	Worker       = "w"
)

// Mutation changes one thing on a working node.
type Mutation struct {
	// Index is the position in the seed's sequence, from 1.
	Index    int    `json:"index"`
	Node     string `json:"node"`
	Kind     Kind   `json:"kind"`
	Operator string `json:"operator"`
	// Target says what is changed. With Node, Kind and Operator it is unique.
	Target string `json:"target"`
	// Components holds the components that read or own the target, the main one first.
	Components []fixers.Component `json:"components"`
	// Identifier is a regular expression for a line that names the target.
	Identifier string `json:"identifier"`
	// Script makes the change, and makes it take effect.
	Script string `json:"script"`

	// stop, change and start are the parts of Script.
	stop, change, start []string
	// backupPaths are restored to revert the mutation, and then the commands in undo run.
	backupPaths, undo []string
	// isLikelyToBreak is an estimate that affects only how often the mutation is drawn.
	isLikelyToBreak bool
}

func (m Mutation) String() string { return fmt.Sprintf("%s %s: %s", m.Operator, m.Kind, m.Target) }

// List returns every mutation of a node, without Index.
func List(node string, things *inventory.Inventory) []Mutation {
	var mutations []Mutation
	for _, file := range things.Files {
		mutations = slices.Concat(mutations,
			listFileMutations(file, things), listSettingMutations(file), listPKIMutations(file, things))
	}
	for _, unit := range things.Units {
		mutations = append(mutations, listUnitMutations(unit)...)
	}
	mutations = append(mutations, listNetworkMutations(things)...)
	for i := range mutations {
		m := &mutations[i]
		m.Node, m.Script = node, joinLines(m.stop, m.change, m.start)
	}
	return mutations
}

func joinLines(parts ...[]string) string { return strings.Join(slices.Concat(parts...), "\n") }

// formatCommand is fmt.Sprintf with each argument quoted for the shell.
func formatCommand(format string, arguments ...string) string {
	var quoted []any
	for _, argument := range arguments {
		quoted = append(quoted, quoteWord(argument))
	}
	return fmt.Sprintf(format, quoted...)
}

// quoteWord prefers single quotes to backslashes, which are hard to read in a sed expression.
func quoteWord(word string) string {
	if shellquote.Join(word) == word && !strings.HasPrefix(word, "#") {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// BackupDirectory holds the copies from which a mutation is reverted.
const BackupDirectory = "/var/tmp/sweep-backup"

// FormatScriptWithBackup returns Script, with commands that save what FormatRevertScript restores.
func (m Mutation) FormatScriptWithBackup() string {
	backup := []string{"mkdir -p " + BackupDirectory}
	for index, name := range m.backupPaths {
		backup = append(backup, formatCommand("[[ ! -e %[1]s ]] || cp -a %[1]s %[2]s", name, getBackupPath(index)))
	}
	return joinLines(m.stop, backup, m.change, m.start)
}

func getBackupPath(index int) string { return fmt.Sprintf("%s/%d", BackupDirectory, index) }

// FormatRevertScript returns the script that reverts the mutation. It also works if a fix has reverted a part.
func (m Mutation) FormatRevertScript() string {
	var restore []string
	for index, name := range m.backupPaths {
		restore = append(restore, formatCommand(
			"rm -rf %[1]s; [[ ! -e %[2]s && ! -L %[2]s ]] || cp -a %[2]s %[1]s", name, getBackupPath(index)))
	}
	// The last restart resets the back-off of crashed containers.
	return joinLines([]string{"set +e"}, m.stop, restore, []string{"systemctl reset-failed"}, m.undo, m.start,
		[]string{"systemctl restart kubelet", "true"})
}

// restartOwners sets the commands that make owners read the change. If isOffline, no
// container of theirs runs while it is made, and the kubelet reads its manifests again.
func (m *Mutation) restartOwners(owners []inventory.Owner, isOffline bool) {
	// Before the kubelet starts a new pod it calls the API server, which hangs without etcd.
	// That would delay etcd by two minutes, so both are restarted, as in a reboot.
	if slices.Contains(inventory.ListComponents(owners), fixers.ComponentEtcd) {
		apiServer := inventory.Owner{Component: fixers.ComponentAPIServer, Container: string(fixers.ComponentAPIServer)}
		others := slices.DeleteFunc(slices.Clone(owners), func(owner inventory.Owner) bool { return owner == apiServer })
		owners, isOffline = append([]inventory.Owner{apiServer}, others...), true
	}
	var units, stopContainers []string
	for _, owner := range owners {
		if owner.Container != "" {
			stopContainers = append(stopContainers,
				formatCommand("crictl ps --quiet --name %s | xargs -r crictl stop --timeout 2", "^"+owner.Container+"$"))
		}
		if owner.Unit != "" {
			units = append(units, owner.Unit)
		}
	}
	if isOffline && len(stopContainers) > 0 {
		units = append(units, "kubelet")
	}
	if len(units) == 0 {
		m.start = stopContainers // the kubelet starts them again
		return
	}
	unitList := shellquote.Join(slices.Compact(slices.Sorted(slices.Values(units)))...)
	m.stop = append([]string{"systemctl stop " + unitList}, stopContainers...)
	m.start = []string{"systemctl start " + unitList + " || true"}
}

const reloadUnits = "systemctl daemon-reload"

// newFileMutation returns a mutation whose commands change file.
func newFileMutation(file *inventory.File, kind Kind, operator, target string, commands ...string) Mutation {
	m := Mutation{
		Kind: kind, Operator: operator, Target: target, Components: inventory.ListComponents(file.Owners),
		change: commands, backupPaths: slices.Compact([]string{file.RealPath, file.Path}),
	}
	// The kubelet keeps the pod of a manifest that became invalid until its next periodic read.
	m.restartOwners(file.Owners, file.Type == inventory.TypeState || file.Type == inventory.TypeManifest && kind != KindFlag)
	switch {
	case file.DataDirectory != "":
		m.backupPaths = []string{file.DataDirectory}
	case file.Type == inventory.TypeUnit:
		m.start = slices.Insert(m.start, 0, reloadUnits)
	case file.Type == inventory.TypePEM && !file.HasPrivateKey:
		// A fix that renews a certificate may replace its key.
		m.backupPaths = append(m.backupPaths, inventory.GetKeyPath(file.Path))
	}
	return m
}

// matchToken returns a pattern for any of texts, unless it is part of a longer name or number.
func matchToken(texts ...string) string {
	var alternatives []string
	for _, text := range texts {
		// A step's argument cannot hold a backslash before a quote.
		alternatives = append(alternatives, strings.ReplaceAll(regexp.QuoteMeta(text), `"`, `\x22`))
	}
	return `(^|[^\w.\n-])(` + strings.Join(slices.Compact(alternatives), "|") + `)($|[^\w\n-])`
}

// matchBoth returns a pattern for a line that has the token text and, in any case, a match of words.
func matchBoth(text, words string) string {
	text, words = `\b`+regexp.QuoteMeta(text)+`\b`, `(?i:`+words+`)`
	return text + ".*" + words + "|" + words + ".*" + text
}

// Names reports whether a line of text names the target.
func (m Mutation) Names(text string) bool {
	return regexp.MustCompile("(?m)" + m.Identifier).MatchString(text)
}
