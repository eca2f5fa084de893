package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/jedib0t/go-pretty/v6/text"

	"livecube/internal/fault"
)

// excerptReach is how many characters are shown on each side of an error's
// position, so that the caret stays under a line that does not wrap.
const excerptReach = 35

// sqlError is an error whose position points into sql.
type sqlError struct {
	error
	sql string
}

func (e sqlError) Unwrap() error { return e.error }

// printError shows an error with its place in the SQL and its hint.
func printError(w io.Writer, err error) {
	failure := fault.From(err)
	fmt.Fprintf(w, "error: %s\n", printable(failure.Message))
	if query, ok := errors.AsType[sqlError](err); ok && failure.Position > 0 {
		fmt.Fprint(w, excerpt(query.sql, failure.Position))
	}
	if failure.Hint != "" {
		fmt.Fprintf(w, "hint: %s\n", printable(failure.Hint))
	}
}

// excerpt shows the line of sql that holds a position, which counts characters
// from 1, with a caret under it.
func excerpt(sql string, position int) string {
	characters := []rune(sql)
	at := min(position-1, len(characters))
	head, tail := string(characters[:at]), string(characters[at:])
	before := []rune(head[strings.LastIndexByte(head, '\n')+1:])
	tail, _, _ = strings.Cut(tail, "\n")
	after := []rune(strings.TrimSuffix(tail, "\r"))
	// What one side does not need, the other may use.
	if keep := 2*excerptReach - min(len(after), excerptReach); len(before) > keep {
		before = append([]rune("..."), before[len(before)-keep:]...)
	}
	if keep := max(2*excerptReach-len(before), excerptReach); len(after) > keep {
		after = append(after[:keep], []rune("...")...)
	}
	show := func(part []rune) string { return printable(strings.ReplaceAll(string(part), "\t", " ")) }
	left := fmt.Sprintf("LINE %d: %s", strings.Count(head, "\n")+1, show(before))
	return left + show(after) + "\n" + strings.Repeat(" ", text.StringWidth(left)) + "^\n"
}

// usageError points to the help of the command whose arguments are wrong.
func usageError(err error) error {
	failure := fault.From(err)
	if failure.Hint != "" {
		return failure
	}
	command := "livecube"
	if parse, ok := errors.AsType[*kong.ParseError](err); ok && parse.Context != nil && parse.Context.Selected() != nil {
		command += " " + parse.Context.Selected().Name
	}
	return failure.WithHint("see `%s --help`", command)
}

// inFile names the file that an error is about. A message that starts with
// "line N: " gets the form file:N:, which editors can jump to.
func inFile(path string, err error) error {
	failure := fault.From(err)
	if rest, ok := strings.CutPrefix(failure.Message, "line "); ok {
		failure.Message = path + ":" + rest
	} else {
		failure.Message = path + ": " + failure.Message
	}
	return failure
}
