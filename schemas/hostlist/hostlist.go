// Package hostlist reads Slurm's notation for many names, such as gpu[01-04,09].
package hostlist

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// most catches a mistyped range before it uses up memory.
const most = 10_000

var (
	numberRange = regexp.MustCompile(`\[([0-9][0-9,-]*)\]`) // an IPv6 address has a colon, so it is not one
	listItem    = regexp.MustCompile(`(?:[^,\[]|\[[^\]]*\])+`)
)

// Nodes returns the names in a list such as a[1-2],b7, less any that it cannot read.
func Nodes(list string) (nodes []string) {
	for _, item := range listItem.FindAllString(list, -1) {
		more, _ := Expand(item)
		nodes = append(nodes, more...)
	}
	return nodes
}

// Expand returns the texts that the ranges in a pattern stand for.
func Expand(pattern string) (all []string, err error) {
	at := numberRange.FindStringSubmatchIndex(pattern)
	if at == nil {
		return []string{pattern}, nil
	}
	tails, err := Expand(pattern[at[1]:])
	if err != nil {
		return nil, err
	}
	for span := range strings.SplitSeq(pattern[at[2]:at[3]], ",") {
		from, to, isSpan := strings.Cut(span, "-")
		if !isSpan {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 31)
		last, lastErr := strconv.ParseUint(to, 10, 31)
		if firstErr != nil || lastErr != nil || last < first {
			return nil, fmt.Errorf("%q is not a range such as 01-15", span)
		} else if len(all)+int(last-first+1)*len(tails) > most {
			return nil, fmt.Errorf("stands for more than %d names", most)
		}
		for n := first; n <= last; n++ {
			for _, tail := range tails {
				all = append(all, fmt.Sprintf("%s%0*d%s", pattern[:at[0]], len(from), n, tail))
			}
		}
	}
	return all, nil
}
