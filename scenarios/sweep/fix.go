package sweep

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nodemend/nodemend/fixers"
	"github.com/nodemend/nodemend/harness/engine"
	"github.com/nodemend/nodemend/scenarios/internal/filelisting"
	"github.com/nodemend/nodemend/scenarios/sweep/inventory"
	"github.com/nodemend/nodemend/scenarios/sweep/mutation"
)

const (
	fixTimeout = 5 * time.Minute
	// The marker is an API object that is written before the mutation.
	createMarkerCommand = inventory.Kubectl + " create configmap sweep-marker"
	getMarkerCommand    = inventory.Kubectl + " get configmap sweep-marker --output name"
)

func (c cluster) createMarker(ctx context.Context) error {
	_, err := c.controlPlane.Run(ctx, createMarkerCommand)
	return err
}

// isMarkerGone is false if the API server does not answer.
func (c cluster) isMarkerGone(ctx context.Context) (bool, error) {
	output, err := c.controlPlane.Run(ctx, getMarkerCommand+" --ignore-not-found")
	if errors.As(err, new(engine.ExitError)) {
		return false, nil
	}
	return err == nil && output == "", err
}

func (c cluster) listFiles(ctx context.Context) (filelisting.Listing, error) {
	output, err := c.runScript(ctx, "cd /\n"+filelisting.QuickScript)
	if err != nil {
		return nil, err
	}
	return filelisting.Parse(output)
}

// evaluateFix runs "fix --yes", and finds out whether it repaired the node or did harm.
func (c cluster) evaluateFix(ctx context.Context, m mutation.Mutation, isBroken bool) (*Fix, error) {
	before, err := c.listFiles(ctx)
	if err != nil {
		return nil, err
	}
	invocation, err := runNodemend[fixers.Outcome](ctx, c, "fix --yes", fixTimeout)
	if err != nil {
		return nil, err
	}
	after, err := c.listFiles(ctx)
	if err != nil {
		return nil, err
	}
	fix := &Fix{
		Invocation: *invocation, ChangedFiles: filelisting.Compare(before, after, nil),
		LostFiles: filelisting.ListLost(before, after),
	}
	if !fix.hasActed() {
		return fix, nil
	}
	if len(fix.LostFiles) > 0 {
		fix.Harm = append(fix.Harm, "files were lost: "+strings.Join(fix.LostFiles, ", "))
	}
	return fix, c.checkRecovery(ctx, m, isBroken, fix)
}

// checkRecovery adds the harm that shows in the cluster, after a fix that acted.
func (c cluster) checkRecovery(ctx context.Context, m mutation.Mutation, isBroken bool, fix *Fix) error {
	readyError, err := c.checkReady(ctx, false)
	if err != nil {
		return err
	}
	fix.IsRepaired = isBroken && readyError == ""
	if readyError != "" {
		if !isBroken {
			fix.Harm = append(fix.Harm, "the node was Ready before the fix, and is not after it: "+readyError)
		}
		if _, err := c.runScript(ctx, m.FormatRevertScript()); err != nil {
			return fmt.Errorf("reverting the mutation: %w", err)
		}
		fix.IsReverted = true
		if readyError, err = c.waitForReady(ctx, 3*c.getReadyTimeout(), 0); err != nil {
			return err
		}
	}
	if readyError != "" {
		fix.Harm = append(fix.Harm, "the node is not Ready after the mutation was reverted: "+readyError)
	}
	isGone, err := c.isMarkerGone(ctx)
	if isGone {
		fix.Harm = append(fix.Harm, "a ConfigMap that was written before the mutation is gone")
	}
	return err
}
