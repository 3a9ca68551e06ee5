package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"agentchat/internal/agent"
)

// A count is a whole number with a lower bound.
type count struct {
	value *int
	least int
}

func (count) Type() string     { return "N" }
func (c count) String() string { return strconv.Itoa(*c.value) }
func (c count) Set(text string) (err error) {
	*c.value, err = strconv.Atoi(text)
	if err != nil || *c.value < c.least {
		return fmt.Errorf("it must be a whole number from %d up", c.least)
	}
	return nil
}

// A duration may also be a bare number of seconds.
type duration struct{ value *time.Duration }

func (duration) Type() string     { return "TIME" }
func (d duration) String() string { return d.value.String() }
func (d duration) Set(text string) (err error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	*d.value, err = time.ParseDuration(text)
	if err != nil || *d.value <= 0 {
		return errors.New("write it like 30s or 5m")
	}
	return nil
}

// A size is in bytes, or in thousands with K or KB.
type size struct {
	value *int
	given *bool
}

func (size) Type() string     { return "BYTES" }
func (s size) String() string { return strconv.Itoa(*s.value) }
func (s size) Set(text string) error {
	text = strings.TrimSuffix(strings.ToUpper(text), "B")
	digits, thousands := strings.CutSuffix(text, "K")
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil {
		return errors.New("write it like 12000 or 12KB")
	}
	*s.given = true
	*s.value = int(n)
	if thousands {
		*s.value *= 1000
	}
	return nil
}

type headers struct{ value *map[string]string }

func (headers) Type() string   { return `"NAME: VALUE"` }
func (headers) String() string { return "" }
func (h headers) Set(text string) error {
	at := strings.IndexAny(text, ":=")
	if at <= 0 || strings.ContainsAny(text, "\r\n") || len(strings.Fields(text[:at])) != 1 {
		return errors.New(`write it as "Name: value"`)
	}
	if *h.value == nil {
		*h.value = map[string]string{}
	}
	(*h.value)[strings.TrimSpace(text[:at])] = strings.TrimSpace(text[at+1:])
	return nil
}

// A list gets an item from each use of its flag. pflag's own lists take 4 KB each, at every start, to show that
// they are empty.
type list struct{ items *[]string }

func (list) Type() string     { return "stringArray" } // so that completion offers the flag again
func (l list) String() string { return "[" + strings.Join(*l.items, ",") + "]" }
func (l list) Set(text string) error {
	*l.items = append(*l.items, text)
	return nil
}

// A commaList may also get several items at once, written as a line of CSV.
type commaList list

func (commaList) Type() string     { return "stringSlice" }
func (l commaList) String() string { return list(l).String() }
func (l commaList) Set(text string) error {
	if text == "" {
		return nil
	}
	items, err := csv.NewReader(strings.NewReader(text)).Read()
	*l.items = append(*l.items, items...)
	return err
}

// A ruleList is a commaList whose items may end in a command's pattern, which needs no quotes around it.
type ruleList list

func (ruleList) Type() string     { return "stringSlice" }
func (l ruleList) String() string { return list(l).String() }
func (l ruleList) Set(text string) error {
	before, _, hasPattern := strings.Cut(text, "(")
	if !hasPattern || strings.Contains(before, `"`) {
		return commaList(l).Set(text)
	}
	*l.items = append(*l.items, agent.SplitRules(text)...)
	return nil
}
