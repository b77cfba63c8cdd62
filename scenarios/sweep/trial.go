package sweep

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nodemend/nodemend/fixers"
	"github.com/nodemend/nodemend/harness"
	"github.com/nodemend/nodemend/harness/engine"
	"github.com/nodemend/nodemend/scenarios/sweep/mutation"
)

const (
	commandTimeout = 2 * time.Minute
	// minReadyTimeout is how long a mutated node has to become Ready on an idle machine.
	minReadyTimeout = 45 * time.Second
	// stableDuration lets a restarted kubelet or runtime stop the containers that it no longer accepts.
	stableDuration = 3 * time.Second
	// maxDiagnosisCount limits the diagnoses of a node whose state keeps changing.
	maxDiagnosisCount = 3
)

// logTailsScript prints what an operator reads first.
const logTailsScript = `set +e
for unit in kubelet containerd; do
  echo "==> journal of $unit <=="
  journalctl --no-pager --output cat --lines 50 --unit $unit
done
for id in $(crictl --timeout 3s ps --all --quiet --state exited 2>/dev/null); do
  for log in /var/log/containers/*-$id.log; do
    echo "==> ${log##*/} <=="
    tail --lines 50 "$log" 2>&1
  done
done
true`

// runTrial makes one mutation in a new lab, and scores it.
func (s sweeper) runTrial(ctx context.Context, m mutation.Mutation) *Result {
	start, result := time.Now(), &Result{Seed: s.Seed, Mutation: m}
	err := s.withCluster(ctx, m.Node, func(c cluster) error {
		result.StartSeconds, result.ReadyTimeoutSeconds = c.startDuration.Seconds(), c.getReadyTimeout().Seconds()
		if err := c.createMarker(ctx); err != nil {
			return err
		}
		if _, err := c.runScript(ctx, m.FormatScriptWithBackup()); err != nil {
			return fmt.Errorf("making the mutation: %w", err)
		}
		if err := observeNode(ctx, c, result); err != nil {
			return err
		}
		var err error
		result.Fix, err = c.evaluateFix(ctx, m, result.ReadyError != "")
		return err
	})
	if err != nil {
		result.Error = err.Error()
	}
	result.Seconds = time.Since(start).Seconds()
	result.computeScore()
	return result
}

// subject is the node of a trial, as observeNode uses it.
type subject interface {
	// checkReady returns why the node is not Ready, or "". isBrief allows the
	// time of one check, and not that of a recovery.
	checkReady(ctx context.Context, isBrief bool) (string, error)
	diagnose(ctx context.Context) (*Diagnosis, error)
	readLogTails(ctx context.Context) (string, error)
}

// observeNode records a diagnosis that has the same verdict of the Ready check before and
// after it. That excludes a node that was slow to recover, and a mutation that was slow to act.
func observeNode(ctx context.Context, node subject, result *Result) error {
	before, err := node.checkReady(ctx, false)
	if err != nil {
		return err
	}
	for range maxDiagnosisCount {
		if result.LogTails, err = node.readLogTails(ctx); err != nil {
			return err
		}
		if result.Diagnosis, err = node.diagnose(ctx); err != nil {
			return err
		}
		// The gravest miss gets a second full timeout, in which only the Ready check can retract it.
		after, err := node.checkReady(ctx, before != "" && !result.Diagnosis.isHealthy())
		if err != nil {
			return err
		}
		if (before == "") == (after == "") {
			result.ReadyError = before
			return nil
		}
		before = after
	}
	return fmt.Errorf("the verdict of the Ready check changed during each of %d diagnoses", maxDiagnosisCount)
}

// getReadyTimeout grows with the machine's load, for which the cluster's own start is the measure:
// it included a boot, and the start of every component.
func (c cluster) getReadyTimeout() time.Duration {
	return max(c.lab.ScaleTimeout(minReadyTimeout), min(c.startDuration, c.lab.ScaleTimeout(commandTimeout)))
}

func (c cluster) checkReady(ctx context.Context, isBrief bool) (string, error) {
	if isBrief {
		return c.waitForReady(ctx, c.getReadyTimeout()/5, 0)
	}
	return c.waitForReady(ctx, c.getReadyTimeout(), stableDuration)
}

// waitForReady returns why the node is not Ready within timeout, or "". A container's
// restart fails a single check at once, but it is a part of many recoveries.
func (c cluster) waitForReady(ctx context.Context, timeout, stableDuration time.Duration) (string, error) {
	deadline := time.Now().Add(timeout)
	for {
		err := c.node.WaitForReady(ctx, time.Until(deadline), stableDuration)
		isExpired := time.Until(deadline) < time.Second
		switch {
		case err == nil || ctx.Err() != nil:
			return "", ctx.Err()
		case !errors.As(err, new(*harness.AssertionError)) && !errors.Is(err, context.DeadlineExceeded):
			return "", fmt.Errorf("checking Ready: %w", err)
		case isExpired:
			return err.Error(), nil
		}
	}
}

func (c cluster) runScript(ctx context.Context, script string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, c.lab.ScaleTimeout(commandTimeout))
	defer cancel()
	return c.node.Run(ctx, script)
}

func (c cluster) readLogTails(ctx context.Context) (string, error) {
	return c.runScript(ctx, logTailsScript)
}

func (c cluster) diagnose(ctx context.Context) (*Diagnosis, error) {
	return runNodemend[fixers.Report](ctx, c, "diagnose", commandTimeout)
}

// runNodemend runs a command on the node. A crash or a timeout is a result: only an error of the lab is returned.
func runNodemend[T any](ctx context.Context, c cluster, arguments string, timeout time.Duration) (*Invocation[T], error) {
	commandCtx, cancel := context.WithTimeout(ctx, c.lab.ScaleTimeout(timeout))
	defer cancel()
	start := time.Now()
	output, err := c.node.Run(commandCtx, "nodemend "+arguments+" -o json")
	invocation := &Invocation[T]{Seconds: time.Since(start).Seconds()}
	status, hasExited := errors.AsType[engine.ExitError](err)
	switch {
	case err == nil || hasExited:
		invocation.ExitStatus = int(status)
	case ctx.Err() == nil && commandCtx.Err() != nil:
		invocation.ExitStatus = timeoutStatus
	default:
		return nil, err
	}
	if decodeErr := json.Unmarshal([]byte(output), &invocation.Report); decodeErr != nil {
		invocation.Error = errors.Join(err, fmt.Errorf("parsing the output: %w", decodeErr)).Error()
	}
	return invocation, nil
}
