package main

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tines/tines/client"
	"github.com/tines/tines/wire"
)

const idHelp = "ID is a message's id, or its first 6 or more digits."

var idDigits = regexp.MustCompile(`^[0-9a-f]{6,32}$`)

// findMessage returns the id that text is, or that it starts among the mail held.
func findMessage(ctx context.Context, c *client.Client, text string) (id wire.ID, err error) {
	digits := strings.ToLower(text)
	if !idDigits.MatchString(digits) {
		return id, fmt.Errorf("%w: %.40q is not a message's id: give 6 to 32 of its hex digits", errUsage, text)
	}
	if id.UnmarshalText([]byte(digits)) == nil {
		return id, nil
	}
	var found []wire.ID
	err = c.List(ctx, client.Query{Filter: client.Filter{Select: client.Mail}}, func(b client.Batch) error {
		for _, f := range b.Facts {
			if strings.HasPrefix(f.ID.String(), digits) && !slices.Contains(found, f.ID) {
				found = append(found, f.ID)
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return id, err
	case len(found) == 0:
		return id, &client.Error{Code: client.NotFound, Message: "no message whose id starts " + digits + " is stored here"}
	case len(found) > 1:
		return id, &client.Error{Code: client.Ambiguous, Message: fmt.Sprintf("%s starts the ids of %d messages; give more digits: %v", digits, len(found), found)}
	}
	return found[0], nil
}
