package mutation

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
)

const (
	// workerPercentage is the share of the draws that mutate the worker of a two-node cluster.
	workerPercentage = 15
	// unlikelyPercentage is the share of the draws among the mutations that may well break nothing.
	unlikelyPercentage = 10
)

// hashSeed returns a pseudo-random number for key. Unlike the output of a generator,
// it does not depend on which other things were discovered, or on their order.
func hashSeed(seed uint64, key string) uint64 {
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %s", seed, key))
	return binary.BigEndian.Uint64(digest[:])
}

// SelectNode returns the node that the mutation at index changes.
func SelectNode(seed uint64, index int) string {
	if hashSeed(seed, fmt.Sprint("node ", index))%100 < workerPercentage {
		return Worker
	}
	return ControlPlane
}

// Draw returns the first count mutations of the seed's sequence, without duplicates.
// It returns fewer if the candidates of a node run out.
//
// Each draw takes the kind that was drawn least, then that kind's least drawn component,
// then their least drawn operator. The seed breaks ties and selects the target.
func Draw(seed uint64, count int, candidates []Mutation) []Mutation {
	type candidate struct {
		Mutation
		rank uint64
	}
	var remaining []candidate
	for _, m := range candidates {
		remaining = append(remaining, candidate{m, hashSeed(seed, m.Node+" "+m.String())})
	}
	var drawn []Mutation
	drawCounts := map[string]int{}
	for index := 1; index <= count; index++ {
		node := SelectNode(seed, index)
		pool := slices.DeleteFunc(slices.Clone(remaining), func(c candidate) bool { return c.Node != node })
		if len(pool) == 0 {
			break
		}
		isLikely := hashSeed(seed, fmt.Sprint("likely ", index))%100 >= unlikelyPercentage
		if slices.ContainsFunc(pool, func(c candidate) bool { return c.isLikelyToBreak == isLikely }) {
			pool = slices.DeleteFunc(pool, func(c candidate) bool { return c.isLikelyToBreak != isLikely })
		}
		for level := range len(pool[0].listGroups()) {
			var groups []string
			for _, c := range pool {
				groups = append(groups, c.listGroups()[level])
			}
			slices.Sort(groups)
			selected := slices.MinFunc(slices.Compact(groups), func(a, b string) int {
				return cmp.Or(cmp.Compare(drawCounts[a], drawCounts[b]),
					cmp.Compare(hashSeed(seed, fmt.Sprint(a, " ", index)), hashSeed(seed, fmt.Sprint(b, " ", index))))
			})
			drawCounts[selected]++
			pool = slices.DeleteFunc(pool, func(c candidate) bool { return c.listGroups()[level] != selected })
		}
		selected := slices.MinFunc(pool, func(a, b candidate) int { return cmp.Compare(a.rank, b.rank) })
		remaining = slices.DeleteFunc(remaining, func(c candidate) bool { return c.rank == selected.rank })
		selected.Index = index
		drawn = append(drawn, selected.Mutation)
	}
	return drawn
}

// listGroups returns the keys under which Draw counts the mutation, in the order in which it balances them.
func (m Mutation) listGroups() [3]string {
	kind := string(m.Kind)
	return [3]string{kind, kind + " component " + string(m.Components[0]), kind + " operator " + m.Operator}
}
