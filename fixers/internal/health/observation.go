package health

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"time"

	"github.com/nodemend/nodemend/fixers/internal/firewall"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/timeout"
)

const (
	// startTimeout is how long a component may take to work after it, or something that it needs, has started.
	// It covers the kubelet's first two restart back-offs.
	startTimeout = 40 * time.Second
	// slowStartTimeout replaces startTimeout while there is a sign of progress. It is what kubeadm gives a control plane.
	slowStartTimeout = 4 * time.Minute
	// settleDuration is how long a process without a probe must have run to count as working.
	settleDuration = 2 * time.Second
)

// observation is what was seen of one component, before its dependencies are considered.
type observation struct {
	// state is StateFailing for any component that does not work, even one that is starting.
	state  State
	reason string
	// startedAt is when the component's current process started.
	startedAt time.Time

	// waitingSince is when the time that the component has to start began, if no dependency started later.
	waitingSince time.Time
	// isProgressing selects slowStartTimeout.
	isProgressing  bool
	isAwaitingUser bool
	// isAbsent marks a static pod that has no process, and whose packets are those of its probes.
	isAbsent bool
	// isMisdirected marks a connection that fails for good if both of its ends run, so it gets no time to start.
	isMisdirected bool
	// confirmedAt is [Failure.ConfirmedAt].
	confirmedAt time.Time
	// hasOwnError is [Failure.HasOwnError].
	hasOwnError bool

	// details are facts beyond reason, and logLines what logSource has logged.
	details, logLines     []string
	logSource, logCommand string
	// packets are those of the probes that failed.
	packets []firewall.Packet
	// obstacles describe the rules, routes and listeners in their way. It is nil until they are looked for.
	obstacles []string
	// hasObstacle is set if one of obstacles certainly applies.
	hasObstacle bool
}

func newHealthy(startedAt time.Time) observation {
	return observation{state: StateHealthy, startedAt: startedAt}
}

func newNotApplicable(reason string) observation {
	return observation{state: StateNotApplicable, reason: reason}
}

// needsRoot reports whether err denies access to a file or a local socket. A route or a
// firewall rule denies a connection with the same error numbers.
func needsRoot(err error) bool {
	failure, isNetworkError := errors.AsType[*net.OpError](err)
	return errors.Is(err, fs.ErrPermission) && (!isNetworkError || failure.Net == "unix")
}

func newUnknown(err error) observation {
	if reason, ok := errors.AsType[host.NotApplicableError](err); ok {
		return newNotApplicable(string(reason))
	}
	if needsRoot(err) {
		return observation{state: StateUnknown, reason: "it needs root"}
	}
	return observation{state: StateUnknown, reason: err.Error()}
}

// newNotWorking returns the observation of a component that has not worked since waitingSince.
func newNotWorking(waitingSince time.Time, reason string) observation {
	return observation{state: StateFailing, reason: reason, waitingSince: waitingSince}
}

// newConfirmed returns the observation of a failure that waiting cannot resolve.
func newConfirmed(n *node.Node, reason string) observation {
	return observation{state: StateFailing, reason: reason, confirmedAt: n.Now()}
}

// isWithin reports whether start is less than the scaled duration ago. A start far in the
// future comes from a clock that was set back.
func isWithin(n *node.Node, start time.Time, duration time.Duration) bool {
	return n.Since(start).Abs() < timeout.Scale(duration)
}

func findLatest(times ...time.Time) time.Time {
	return slices.MaxFunc(times, time.Time.Compare)
}

// formatAge says how long ago start was, in its largest sensible unit.
func formatAge(n *node.Node, start time.Time) string {
	switch age := n.Since(start); {
	case age < 2*time.Minute:
		return fmt.Sprintf("%d s ago", int(age.Seconds()))
	case age < 2*time.Hour:
		return fmt.Sprintf("%d min ago", int(age.Minutes()))
	case age < 48*time.Hour:
		return fmt.Sprintf("%d h ago", int(age.Hours()))
	default:
		return fmt.Sprintf("%d days ago", int(age.Hours()/24))
	}
}
