package mutation

import (
	"fmt"
	"path"
	"regexp"

	"github.com/kballard/go-shellquote"

	"github.com/nodemend/nodemend/fixers"
	"github.com/nodemend/nodemend/scenarios/sweep/inventory"
)

const dropInName = "90-site.conf"

func listUnitMutations(unit inventory.Unit) []Mutation {
	service := unit.Unit + ".service"
	newMutation := func(operator, identifier string, commands ...string) Mutation {
		return Mutation{
			Kind: KindUnit, Operator: operator, Target: service, Components: []fixers.Component{unit.Component},
			Identifier: identifier, change: commands, isLikelyToBreak: true,
			undo: []string{formatCommand("systemctl unmask %[1]s; systemctl start %[1]s", unit.Unit)},
		}
	}
	mutations := []Mutation{
		newMutation("stop", matchBoth(unit.Unit, `\b(inactive|stopped|not running|not active)\b`),
			formatCommand("systemctl stop %s", unit.Unit)),
		newMutation("mask", matchBoth(unit.Unit, `\b(un)?mask(ed)?\b`), formatCommand("systemctl mask --now %s", unit.Unit)),
	}

	override := func(command ...string) string { return "ExecStart=\nExecStart=" + shellquote.Join(command...) }
	movedBinary := path.Join("/opt/kubernetes/bin", path.Base(unit.Command[0]))
	dropIn := fmt.Sprintf("/etc/systemd/system/%s.d/%s", service, dropInName)
	for _, operator := range []struct{ name, settings, token string }{
		{"drop-in-unknown-flag", override(unit.Command...) + " --log-lvl=debug", "log-lvl"},
		{"drop-in-missing-binary", override(append([]string{movedBinary}, unit.Command[1:]...)...), movedBinary},
		{"drop-in-second-command", "ExecStart=" + shellquote.Join(unit.Command...), "more than one ExecStart"},
		{"drop-in-missing-environment-file", "EnvironmentFile=/etc/site/proxy.env", "/etc/site/proxy.env"},
		{"drop-in-missing-directory", "WorkingDirectory=/srv/site", "/srv/site"},
		{"drop-in-unknown-user", "User=siteadmin", "siteadmin"},
		{"drop-in-failing-precondition", "ExecStartPre=/usr/bin/mountpoint /srv/data", "/srv/data"},
	} {
		m := newMutation(operator.name, matchToken(dropInName)+"|"+regexp.QuoteMeta(operator.token),
			formatCommand("mkdir -p %s", path.Dir(dropIn)),
			fmt.Sprintf("cat >%s <<'EOF'\n[Service]\n%s\nEOF", quoteWord(dropIn), operator.settings))
		m.restartOwners([]inventory.Owner{unit.Owner}, false)
		m.start, m.backupPaths, m.undo = append([]string{reloadUnits}, m.start...), []string{dropIn}, nil
		mutations = append(mutations, m)
	}
	return mutations
}
