package fault

// UnrecognizedFailure is the id of [Unrecognized].
const UnrecognizedFailure ID = "unrecognized-failure"

// Unrecognized stands for every cause that no other fault describes. It has no Check and
// no Signatures: its findings come from the component chain and from fatal log lines.
var Unrecognized = Fault{
	ID:      UnrecognizedFailure,
	Summary: "A component of the node fails for a cause that nodemend does not recognize.",
	Remedy: "Start from the first error in the evidence, and from the files that it names. Later components fail " +
		"only because this one does, so do not reset the node.",
	Confirm: "nodemend diagnose",
	Detection: "A component does not work although it has had the time to start, everything that it needs works, " +
		"and no other fault explains that.",
	Fix: "Changes nothing. Shows the component's own fatal lines, the settings that they name, and the files " +
		"that have changed.",
	Messages: []string{
		`E0108 15:04:05.123456    1234 run.go:72] "command failed" err="failed to run Kubelet: ..."`,
	},
}
