package recorder

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// These indexes keep the cost of one call from growing with the calls before it.

// A dictionary finds which of many values are inside a text. It is a radix tree, and its zero value is empty.
type dictionary struct {
	edge     string // from the parent
	id       int
	isValue  bool
	children map[byte]*dictionary
}

// add enters value. One that is there already keeps its id.
func (d *dictionary) add(value string, id int) {
	for value != "" {
		child := d.children[value[0]]
		if child == nil {
			child = &dictionary{edge: value}
			d.adopt(child)
		}
		shared := 0
		for shared < min(len(value), len(child.edge)) && value[shared] == child.edge[shared] {
			shared++
		}
		if shared < len(child.edge) {
			fork := &dictionary{edge: value[:shared]}
			child.edge = child.edge[shared:]
			fork.adopt(child)
			d.adopt(fork)
			child = fork
		}
		d = child
		value = value[shared:]
	}
	if !d.isValue {
		d.isValue = true
		d.id = id
	}
}

func (d *dictionary) adopt(child *dictionary) {
	if d.children == nil {
		d.children = map[byte]*dictionary{}
	}
	d.children[child.edge[0]] = child
}

// inside returns the ids of the values that text holds, in ascending order.
func (d *dictionary) inside(text string) []int {
	if d.children == nil {
		return nil
	}
	found := map[int]bool{}
	for start := range len(text) {
		rest := text[start:]
		for node := d; rest != ""; rest = rest[len(node.edge):] {
			node = node.children[rest[0]]
			if node == nil || !strings.HasPrefix(rest, node.edge) {
				break
			}
			if node.isValue {
				found[node.id] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// A concordance finds which of many texts may hold a word, as indexWord sees it.
type concordance map[string][]int

// add enters a text. Ids must ascend.
func (c concordance) add(text string, id int) {
	if text == "" {
		return
	}
	c[""] = append(c[""], id) // for a word of nothing but punctuation
	for token := range tokens(text) {
		ids := c[token]
		if len(ids) == 0 || ids[len(ids)-1] != id {
			c[token] = append(ids, id)
		}
	}
}

// mayHold returns, in ascending order, the texts that have the rarest token of word.
func (c concordance) mayHold(word string) []int {
	rarest := c[""]
	for token := range tokens(word) {
		if len(c[token]) < len(rarest) {
			rarest = c[token]
		}
	}
	return rarest
}

// tokens yields each run of ASCII letters and digits, each other character beyond ASCII, and each pair of those.
func tokens(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		previous := 0 // the size of the character before, if it was beyond ASCII
		for at := 0; at < len(text); {
			end := at
			for isAlnum(text, end) {
				end++
			}
			if text[at] >= utf8.RuneSelf {
				_, size := utf8.DecodeRuneInString(text[at:])
				end = at + size
				if previous > 0 && !yield(text[at-previous:end]) {
					return
				}
				previous = size
			} else {
				previous = 0
			}
			if end > at && !yield(text[at:end]) {
				return
			}
			at = max(end, at+1)
		}
	}
}
