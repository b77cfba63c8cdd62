// Package schedule limits how many labs run at once.
package schedule

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// LabsPerCore keeps the cores busy: a lab is idle for about half of its time.
const LabsPerCore = 2

// Scheduler limits the concurrent labs by count and by memory, in request order.
type Scheduler struct {
	slotCount       int64
	slots, capacity *semaphore.Weighted
	// queue makes the two acquisitions of one request atomic.
	queue sync.Mutex
}

// New returns a scheduler for slotCount labs, whose nodes may use capacityUnits of memory together.
func New(slotCount, capacityUnits int) *Scheduler {
	return &Scheduler{
		slotCount: int64(slotCount),
		slots:     semaphore.NewWeighted(int64(slotCount)),
		capacity:  semaphore.NewWeighted(int64(capacityUnits)),
	}
}

// Acquire waits for a slot, or for all slots if isExclusive, and for capacityUnits of memory.
func (s *Scheduler) Acquire(ctx context.Context, capacityUnits int, isExclusive bool) (release func(), err error) {
	slotCount := int64(1)
	if isExclusive {
		slotCount = s.slotCount
	}
	s.queue.Lock()
	defer s.queue.Unlock()
	if err := s.slots.Acquire(ctx, slotCount); err != nil {
		return nil, err
	}
	if err := s.capacity.Acquire(ctx, int64(capacityUnits)); err != nil {
		s.slots.Release(slotCount)
		return nil, err
	}
	return func() {
		s.capacity.Release(int64(capacityUnits))
		s.slots.Release(slotCount)
	}, nil
}
