package scan

import (
	"io"
	"runtime"
	"slices"
	"sync"
)

const (
	// batchSize is the size of text at which a batch is full. It fits in a core's cache.
	batchSize = 128 << 10
	// maxPendingBatches bounds memory. Splitting is sequential, so more would stay idle.
	maxPendingBatches = 8
)

// batch holds consecutive messages, so that one goroutine can match them while another reads on.
type batch struct {
	// text holds the messages, each followed by separator.
	text []byte
	// numbers holds the line numbers of all messages.
	numbers    []int
	matches    []match
	entries    []batchEntry
	classified sync.WaitGroup
}

// batchEntry holds where a message ends in each slice of its batch.
type batchEntry struct {
	textEnd, numbersEnd, matchesEnd int
	program                         string
}

var batches = sync.Pool{New: func() any { return &batch{} }}

func (b *batch) add(m *Message) {
	b.text, b.numbers = append(append(b.text, m.Text...), separator), append(b.numbers, m.numbers...)
	b.entries = append(b.entries, batchEntry{textEnd: len(b.text), numbersEnd: len(b.numbers), program: m.Program})
}

func (m *Matcher) classify(b *batch) {
	c := m.classifiers.Get().(*classifier)
	defer m.classifiers.Put(c)
	c.states = slices.Grow(c.states[:0], len(b.text))[:len(b.text)]
	m.automaton.trace(b.text, c.states)
	start := 0
	for i := range b.entries {
		entry := &b.entries[i]
		b.matches = c.appendMatches(b.matches, b.text[start:entry.textEnd-1], c.states[start:entry.textEnd])
		entry.matchesEnd, start = len(b.matches), entry.textEnd
	}
}

// drain calls found with each message of b, and then releases b.
func (b *batch) drain(found func(*Message, []match)) {
	var message Message
	var previous batchEntry
	for _, entry := range b.entries {
		message.Text, message.Program = b.text[previous.textEnd:entry.textEnd-1], entry.program
		message.numbers = b.numbers[previous.numbersEnd:entry.numbersEnd]
		found(&message, b.matches[previous.matchesEnd:entry.matchesEnd])
		previous = entry
	}
	b.text, b.numbers, b.matches, b.entries = b.text[:0], b.numbers[:0], b.matches[:0], b.entries[:0]
	batches.Put(b)
}

// classifyMessages calls found with each message and the patterns that it
// matches. Batches are matched in parallel, but the calls are sequential and in order.
func (m *Matcher) classifyMessages(r io.Reader, found func(*Message, []match)) error {
	pending := make(chan *batch, min(2*runtime.GOMAXPROCS(0), maxPendingBatches))
	var consumer sync.WaitGroup
	consumer.Go(func() {
		for b := range pending {
			b.classified.Wait()
			b.drain(found)
		}
	})
	submit := func(b *batch) {
		b.classified.Go(func() { m.classify(b) })
		pending <- b
	}
	current := batches.Get().(*batch)
	err := readMessages(r, func(message *Message) {
		if current.add(message); len(current.text) >= batchSize {
			submit(current)
			current = batches.Get().(*batch)
		}
	})
	submit(current)
	close(pending)
	consumer.Wait()
	return err
}
