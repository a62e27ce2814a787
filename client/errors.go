package client

import (
	"errors"

	"github.com/tines/tines/wire"
)

// ErrUnavailable wraps every failure to reach the service. A write that fails
// with it may or may not have been stored.
var ErrUnavailable = errors.New("cannot reach the tines service")

// Error is the service's refusal of a request.
type Error struct {
	// Message is worded as in the original, and Detail names the cause.
	Message string `json:"message"`
	Code    Code   `json:"code"`
	Detail  string `json:"detail,omitzero"`
	// IDs are the observations of a batch that were stored before it failed.
	IDs []wire.ID `json:"ids,omitzero"`
}

func (e *Error) Error() string {
	if e.Detail != "" {
		return e.Detail
	}
	return e.Message
}

// Is makes errors.Is(err, client.NotFound) work.
func (e *Error) Is(target error) bool { return target == error(e.Code) }

// Code is the kind of an Error.
type Code string

// The codes.
const (
	BadRequest Code = "bad_request"
	TooLarge   Code = "too_large"
	NotFound   Code = "not_found"
	Ambiguous  Code = "ambiguous"
	NotAllowed Code = "not_allowed"
	Full       Code = "full"
	Storage    Code = "storage"
)

func (c Code) Error() string { return string(c) }
